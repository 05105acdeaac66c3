// The timeline: what is in view and selected, and how the mouse and the keys change that.
"use strict";

/** `span` is null for a call that is known only as one of the slowest.
 * @typedef {{lane: Lane, depth: number, span: number | null, start: number, end: number}} Place */

const NARROWEST_VIEW_NS = 20;
const ZOOM_STEP = 1.6;

/** @implements {View} */
class TimelineView {
  /** @param {Shell} shell @param {TimelineData} data @param {ReportFunction[]} functions @param {string} clockNote */
  constructor(shell, data, functions, clockNote) {
    this.title = "Timeline";
    this.shell = shell;
    this.functions = functions;
    this.clockNote = clockNote;
    this.lanes = new Lanes(data);
    this.from = this.lanes.from;
    this.to = this.lanes.to;
    /** @type {Place | null} */
    this.selection = null;
    /** @type {Instant | null} */
    this.instant = null;
    /** The spans that the search finds, and the search that they are of. @type {[boolean[], SpanMatches] | null} */
    this.searched = null;
    /** The spans of the selected function, and its index. @type {[number, SpanMatches] | null} */
    this.picked = null;
    /** The pixels being dragged over on the ruler. @type {[number, number] | null} */
    this.brush = null;
    /** @type {Surface} */
    this.surface = new Surface("Timeline. Arrow keys select, Enter zooms, W and S zoom, A and D pan.", () => {
      this.arrange();
      new TimelinePainter(this).paint();
    });
    this.reset = make("button", {onclick: () => this.showAll()}, "Reset zoom");
    this.steps = [
      make("button", {onclick: () => this.nextMatch(-1), ariaLabel: "Previous match", title: "Previous match (Shift+N)"}, "‹"),
      make("button", {onclick: () => this.nextMatch(1), ariaLabel: "Next match", title: "Next match (N)"}, "›"),
    ];
    this.range = make("output", {className: "soft", ariaLive: "off"});
    this.legend = make("div", {className: "legend"});
    this.element = make("div", {},
      make("div", {className: "tools"},
        make("div", {className: "choice"},
          make("button", {onclick: () => this.zoom(ZOOM_STEP), ariaLabel: "Zoom out", title: "Zoom out (S)"}, "−"),
          make("button", {onclick: () => this.zoom(1 / ZOOM_STEP), ariaLabel: "Zoom in", title: "Zoom in (W)"}, "+")),
        this.reset, make("div", {className: "choice"}, ...this.steps), this.range, this.legend),
      this.surface.element, make("p", {className: "note"}, `${typeset(data.note)} ${clockNote}`.trim()));
    this.listenToMouse(this.surface.element);
    this.keys = this.makeKeys();
    this.showAll();
  }

  /** @param {HTMLElement} element */
  listenToMouse(element) {
    element.onpointermove = event => {
      const {lane, place, instant, isTitle} = this.hit(event);
      element.style.cursor = place || instant || isTitle ? "pointer" : lane ? "grab" : "col-resize";
      showTooltip(event, instant ? this.describeInstant(instant) : place && this.describe(place));
    };
    this.surface.canvas.onpointerdown = event => this.drag(event);
    element.ondblclick = event => this.hit(event).place && this.showSelection();
    element.addEventListener("wheel", event => {
      const {x, y} = this.surface.point(event);
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (event.ctrlKey || event.metaKey || y < RULER_HEIGHT)
        this.zoom(Math.exp(Math.max(-50, Math.min(event.deltaY, 50)) / 110), this.timeAt(x));
      else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
        this.pan(sideways / this.surface.width);
      else
        return;
      event.preventDefault();
    }, {passive: false});
  }

  /** @returns {Keys} */
  makeKeys() {
    return {
      "w": () => this.zoom(1 / ZOOM_STEP),
      "s": () => this.zoom(ZOOM_STEP),
      "+": () => this.zoom(1 / ZOOM_STEP),
      "-": () => this.zoom(ZOOM_STEP),
      "a": () => this.pan(-0.2),
      "d": () => this.pan(0.2),
      "c": () => this.selection && this.collapse(this.selection.lane),
      "m": step => this.nextInstant(step),
      "n": step => this.nextMatch(step),
      "[": () => this.move(-1, 0, 0),
      "]": () => this.move(1, 0, 0),
      "ArrowUp": () => this.move(0, -1, 0),
      "ArrowDown": () => this.move(0, 1, 0),
      "ArrowLeft": () => this.move(0, 0, -1),
      "ArrowRight": () => this.move(0, 0, 1),
      "Enter": () => this.showSelection(),
      "Escape": () => this.showAll(),
    };
  }

  /** @returns {State} */
  state() {
    const {selection: place, instant, lanes} = this;
    return {
      call: place ? [lanes.all.indexOf(place.lane), place.depth, place.start, place.end].join("_") : "",
      mark: instant ? lanes.instants.indexOf(instant) : "",
      ...this.reset.disabled ? {} : {from: Math.round(this.from), to: Math.round(this.to)},
    };
  }

  /** @param {Address} address */
  restore(address) {
    const {lanes} = this;
    const instant = lanes.instants[address.number("mark", lanes.instants.length) ?? -1];
    const place = address.lookUp("call", text => this.selectAt(text.split("_").map(Number)));

    if (place) this.reveal(place);
    else if (instant) this.goToInstant(instant);
    this.show(address.number("from") ?? lanes.from, address.number("to") ?? lanes.to);
  }

  /** @param {number[]} numbers of an address's `call` */
  selectAt([laneIndex, depth, start, end]) {
    const {lanes, shell: {selected}} = this;
    const lane = lanes.all[laneIndex];
    const place = lane && lanes.placeAt(lane, depth, start, end, selected);
    const call = this.functions[selected ?? -1]?.slowest
      .find(each => each.lane === laneIndex && each.start === start && each.end === end);

    if (selected !== null && call) return this.selectSlowCall(selected, call);
    if (place) this.select(place);
    return place;
  }

  /** A press that goes nowhere is a click. @param {PointerEvent} press */
  drag(press) {
    const {surface, from, to} = this;
    const {canvas, top} = surface;
    const start = surface.point(press);
    let hasMoved = false;

    if (press.button) return;
    canvas.setPointerCapture(press.pointerId);
    canvas.onpointermove = event => {
      const {x, y} = surface.point(event);
      hasMoved ||= Math.hypot(x - start.x, y - start.y) > 3;
      if (!hasMoved) return;
      event.stopPropagation();
      showTooltip(event, null);
      if (start.y < RULER_HEIGHT) {
        this.brush = [Math.min(x, start.x), Math.max(x, start.x)];
        surface.redraw();
      } else {
        const shift = (start.x - x) / surface.width * (to - from);
        surface.element.scrollTop = top + start.y - y;
        this.show(from + shift, to + shift);
      }
    };
    canvas.onpointerup = canvas.onpointercancel = event => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (this.brush) this.show(this.timeAt(this.brush[0]), this.timeAt(this.brush[1]));
      else if (!hasMoved && event.type === "pointerup") this.click(event);
      this.brush = null;
    };
  }

  /** @param {MouseEvent} event */
  click(event) {
    const {lane, place, instant, isTitle} = this.hit(event);
    if (lane && isTitle) this.collapse(lane);
    else if (instant) this.selectInstant(instant);
    else this.select(place ?? null);
  }

  /**
   * @param {MouseEvent} event
   * @returns {{lane?: Lane, isTitle?: boolean, instant?: Instant, place: Place | null}}
   */
  hit(event) {
    const point = this.surface.point(event);
    const y = point.y + this.surface.top;
    const time = this.timeAt(point.x);
    const pixel = (this.to - this.from) / this.surface.width;
    const lane = this.lanes.all.find(each => y >= each.top && y < each.top + each.height);

    if (!lane || point.y < RULER_HEIGHT) return {place: null};
    if (y < this.lanes.titleTop(lane, this.surface.top) + LANE_TITLE_HEIGHT) return {lane, isTitle: true, place: null};
    if (y < lane.top + LANE_HEAD_HEIGHT) {
      const near = lane.instants.filter(instant => Math.abs(instant.time - time) <= 5 * pixel)
        .sort((a, b) => Math.abs(a.time - time) - Math.abs(b.time - time));
      return {lane, instant: near.find(instant => instant.kind === "gap") ?? near[0], place: null};
    }
    const depth = Math.floor((y - this.lanes.rowTop(lane, 0)) / ROW_HEIGHT);
    return {lane, place: this.lanes.placeNear(lane, depth, time, 2 * pixel)};
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + x / this.surface.width * (this.to - this.from);
  }

  /** @param {number} from @param {number} to */
  show(from, to) {
    const {lanes} = this;
    const length = Math.min(Math.max(to - from, NARROWEST_VIEW_NS), lanes.to - lanes.from);

    this.from = Math.max(lanes.from, Math.min((from + to - length) / 2, lanes.to - length));
    this.to = this.from + length;
    this.reset.disabled = length === lanes.to - lanes.from;
    this.range.textContent = `${briefTimeText(length)} from ${momentText(this.from, Math.max(length / 100, 1), this.to)}`;
    this.surface.redraw();
  }

  showAll() {
    this.show(this.lanes.from, this.lanes.to);
  }

  showSelection() {
    if (!this.selection) return;
    const {start, end} = this.selection;
    this.show(start - (end - start) / 4, end + (end - start) / 4);
  }

  /** About the selection, if that is in view. @param {number} factor @param {number} [fixed] */
  zoom(factor, fixed) {
    const middle = this.selection ? (this.selection.start + this.selection.end) / 2 : NaN;
    const centre = fixed ?? (middle > this.from && middle < this.to ? middle : (this.from + this.to) / 2);
    const allowed = Math.max(factor, NARROWEST_VIEW_NS / (this.to - this.from));
    this.show(centre - (centre - this.from) * allowed, centre + (this.to - centre) * allowed);
  }

  /** @param {number} screens */
  pan(screens) {
    const shift = screens * (this.to - this.from);
    this.show(this.from + shift, this.to + shift);
  }

  /** @param {number} start @param {number} end */
  panTo(start, end) {
    if (end < this.from || start > this.to) this.pan((start - this.from) / (this.to - this.from) - 0.5);
  }

  arrange() {
    this.surface.setContentHeight(Math.max(this.lanes.arrange(), this.surface.height));
  }

  /** @param {Lane} lane */
  collapse(lane) {
    lane.isCollapsed = !lane.isCollapsed;
    this.surface.redraw();
  }

  /** @param {Place} place */
  reveal({lane, depth}) {
    lane.isCollapsed = false;
    this.arrange();
    this.surface.reveal(this.lanes.rowTop(lane, depth), RULER_HEIGHT + LANE_HEAD_HEIGHT);
  }

  /** @param {number} byLanes @param {number} byDepth @param {number} bySpans */
  move(byLanes, byDepth, bySpans) {
    const place = this.neighbour(byLanes, byDepth, bySpans);
    if (!place) return;
    this.select(place);
    this.reveal(place);
    this.panTo(place.start, place.end);
  }

  /** @param {number} byLanes @param {number} byDepth @param {number} bySpans */
  neighbour(byLanes, byDepth, bySpans) {
    const lanes = this.lanes.all.filter(lane => lane.rows.length + lane.lockRows.length);
    /** @param {Lane} lane @param {number} time */
    const enter = (lane, time) => lane && this.lanes.placeNear(lane, lane.rows.length ? 0 : -1, time, Infinity);

    if (!this.selection) return enter(lanes[0], (this.from + this.to) / 2);
    const {lane, depth, span, start, end} = this.selection;
    const middle = (start + end) / 2;

    if (byLanes) return enter(lanes[lanes.indexOf(lane) + byLanes], middle);
    const reach = Math.min(depth, depth + byDepth) < 0 ? Infinity : (end - start) / 2;
    if (byDepth || span === null) return this.lanes.placeNear(lane, depth + byDepth, middle, reach);
    const row = this.lanes.row(lane, depth);
    return span + bySpans >= row.first && span + bySpans < row.end ? this.lanes.place(lane, depth, span + bySpans) : null;
  }

  /** Where a step starts: at the selection, or else at the edge of the view. @param {number} step */
  startOfStep(step) {
    return this.instant?.time ?? this.selection?.start ?? (step > 0 ? this.from : this.to + 1);
  }

  /** @param {number} step */
  nextInstant(step) {
    const {instants} = this.lanes;
    const at = this.instant ? instants.indexOf(this.instant) + step
      : firstPassing(0, instants.length, place => instants[place].time >= this.startOfStep(step)) + Math.min(step, 0);
    const instant = instants.at(at % instants.length);
    if (instant) this.goToInstant(instant);
  }

  /** @param {Instant} instant */
  goToInstant(instant) {
    this.selectInstant(instant);
    this.arrange();
    this.surface.reveal(this.lanes.all[instant.lane].top, RULER_HEIGHT);
    this.panTo(instant.time, instant.time);
  }

  get searchedSpans() {
    const {matched} = this.shell;
    if (matched !== this.searched?.[0])
      this.searched = matched && [matched, new SpanMatches(this.lanes, this.functions, index => matched[index])];
    return this.searched?.[1];
  }

  get pickedSpans() {
    const {selected} = this.shell;
    if (selected !== this.picked?.[0]) {
      this.picked = selected === null ? null
        : [selected, new SpanMatches(this.lanes, this.functions, index => index === selected)];
    }
    return this.picked?.[1];
  }

  /** Without a search, the matches are the calls of the selected function. @param {number} step */
  nextMatch(step) {
    const span = (this.searchedSpans ?? this.pickedSpans)?.next(step, this.startOfStep(step), this.selection?.span ?? -1);
    if (span === undefined) return;
    const place = this.lanes.placeOf(span);
    const length = place.end - place.start;
    const shown = this.to - this.from;

    this.select(place);
    this.reveal(place);
    if (length < shown / 100 || length > shown) this.showSelection();
    else if (place.start < this.from || place.end > this.to) this.pan((place.start + length / 2 - this.from) / shown - 0.5);
  }

  matchedText() {
    return this.searchedSpans?.text(this.selection?.span ?? null) ?? "";
  }

  /** @param {number} span */
  label(span) {
    const {spans, values} = this.lanes;
    const named = this.shell.named(spans.function[span]);
    const kind = this.lanes.kind(span);

    if (this.lanes.locks && span >= this.lanes.locks.first) return this.lanes.locks.label(span);
    if (kind === "merged") return `${countText(spans.merged[span])} merged`;
    return kind === "asleep" || kind === "preempted" ? KIND_TITLES[kind] : labelOf(named) + (values.get(span) ?? "");
  }

  /** @param {Place} place @returns {[string, string][]} */
  facts(place) {
    const {lane, span, start, end} = place;
    const {spans, data} = this.lanes;
    const locks = this.lanes.locksWith(span);
    /** @type {[string, string | 0][]} */
    const facts = [["Thread", this.lanes.title(lane)], ["Start", momentText(start, 1)]];

    if (locks) {
      facts.push(...locks.facts(place));
    } else if (span !== null && spans.is_sampled[span]) {
      facts.push(["Its share", `~${briefTimeText(end - start - spans.uncharged[span])}`],
        ["Tracer, not counted", spans.uncharged[span] && timeText(spans.uncharged[span])],
        ["Note", "from samples, so it may be several calls, or part of one"]);
    } else if (span !== null) {
      const duration = timeText(end - start - spans.uncharged[span]);
      if (spans.merged[span]) {
        facts.push(["Time in them", duration], ["The longest", labelOf(this.shell.named(spans.function[span]))],
          ["Off the CPU", spans.off_cpu[span] && timeText(spans.off_cpu[span])],
          ["In the kernel", spans.kernel[span] && timeText(spans.kernel[span])]);
      } else {
        facts.push(["Duration", duration],
          ["Self", marked(this.shell.named(spans.function[span]).estimated, timeText(spans.self[span]))],
          ["Tracer, not counted", spans.uncharged[span] && timeText(spans.uncharged[span])],
          ["Note", [data.origins[spans.origin[span]], data.ends[spans.end[span]]].filter(Boolean).join(", ")]);
      }
    }
    return /** @type {[string, string][]} */ (facts.filter(([, text]) => text));
  }

  /** @param {Place} place */
  describe(place) {
    return [place.span === null ? "" : this.label(place.span), ...this.facts(place).slice(1).map(fact => fact.join(": "))];
  }

  /** @param {Instant} instant */
  describeInstant(instant) {
    return [instant.kind === "mark" ? instant.text : typeset(instant.text), `At ${momentText(instant.time, 1)}`,
      ...instant.count > 1 ? [`It stands for ${counted(instant.count, instant.kind)}.`] : []];
  }

  /** @param {Instant} instant */
  selectInstant(instant) {
    const lines = this.describeInstant(instant);
    this.instant = instant;
    this.selection = null;
    this.shell.select(null, card(instant.kind, ...lines.map(line => make("p", {}, line))));
    this.shell.speak(lines);
  }

  /** @param {Place} place @param {[string, string][]} facts @param {string | null | undefined} values */
  callCard(place, facts, values) {
    const {lane, start, end, span} = place;
    const links = this.lanes.locks?.section(place, other => this.goToLock(other));

    if (this.lanes.locksWith(span))
      return card("", make("p", {className: "values"}, this.label(span ?? 0)), factList(facts), links);
    if (span !== null && this.lanes.spans.is_sampled[span]) return card("Sampled here", factList(facts));
    return card(span !== null && this.lanes.spans.merged[span] ? `${this.label(span)}, too small to draw` : "This call",
      values && make("p", {className: "values"}, values), factList(facts), links,
      this.clockNote && make("p", {className: "soft"}, this.clockNote),
      command(`${this.lanes.data.replay} --tid ${lane.tid} -r ${start - lane.origin}ns~${end - lane.origin}ns`));
  }

  /** @param {Place | null} place */
  select(place) {
    const {spans, values} = this.lanes;

    this.selection = place;
    this.instant = null;
    if (!place || place.span === null) return this.shell.select(null, null);
    this.shell.select(spans.merged[place.span] || place.depth < 0 ? null : spans.function[place.span],
      this.callCard(place, this.facts(place), values.get(place.span)));
    this.shell.speak(this.describe(place));
  }

  /** @param {number} index of its function @param {SlowCall} call */
  selectSlowCall(index, call) {
    const lane = this.lanes.all[call.lane ?? 0];
    const found = this.lanes.placeAt(lane, call.depth, call.start, call.end, index);
    const place = found && !this.lanes.spans.merged[found.span ?? 0] ? found
      : {lane, depth: Math.min(call.depth, lane.rows.length - 1), span: null, start: call.start, end: call.end};

    this.selection = place;
    this.instant = null;
    this.shell.select(index, this.callCard(place,
      place === found ? this.facts(place) : [...this.facts(place), ["Duration", timeText(call.total)]], call.values));
    return place;
  }

  /** @param {number} index of its function @param {SlowCall} call */
  goTo(index, call) {
    this.shell.open(this);
    const place = this.selectSlowCall(index, call);

    this.showSelection();
    this.arrange();
    this.surface.element.scrollTop =
      Math.max(place.lane.top - RULER_HEIGHT, this.lanes.rowTop(place.lane, place.depth) - this.surface.height / 2);
    this.reveal(place);
    this.focus();
  }

  /** @param {Place} place */
  goToLock(place) {
    this.shell.open(this);
    this.select(place);
    if (place.end > place.start) this.showSelection();
    this.panTo(place.start, place.end);
    this.reveal(place);
    this.focus();
  }

  /** @param {boolean} isOwn */
  markSelection(isOwn) {
    if (!isOwn) this.selection = this.instant = null;
    this.redraw();
  }

  redraw() {
    for (const button of this.steps) button.disabled = !this.shell.matched && this.shell.selected === null;
    this.surface.redraw();
  }

  focus() {
    this.surface.element.focus({preventScroll: true});
  }

  refresh() {
    const palette = this.surface.palette = new Palette();
    const kinds = new Set(this.lanes.instants.map(instant => instant.kind));

    fill(this.legend, [...palette.legend(this.lanes.kinds),
      ...[...kinds].map(kind => legendItem(instantColor(palette, kind), kind))]);
    this.redraw();
  }
}
