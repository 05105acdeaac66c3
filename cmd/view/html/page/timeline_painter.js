// Draws the part of the timeline that is in view. The work is bounded by pixels, not by spans.
"use strict";

const LEAST_LINKED_PIXELS = 12;
const MOST_ARROWS = 200;

class TimelinePainter {
  /** @param {TimelineView} view */
  constructor(view) {
    this.view = view;
    this.surface = view.surface;
    this.palette = view.surface.palette;
    this.lanes = view.lanes;
    this.width = view.surface.width;
    this.height = view.surface.height;
    this.top = view.surface.top;
    this.searched = view.searchedSpans?.spans ?? [];
    this.picked = view.pickedSpans?.spans ?? [];
    this.nsPerPixel = (view.to - view.from) / this.width;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.view.from) / this.nsPerPixel;
  }

  paint() {
    const {view, surface, palette} = this;
    const least = Math.max(1, 130 * this.nsPerPixel);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
    const ticks = [];

    for (let time = Math.ceil(view.from / step) * step; time <= view.to && ticks.length < 99; time += step)
      ticks.push(time);
    for (const time of ticks) surface.rectangle(Math.round(this.x(time)), 0, 1, this.height, palette.raised);
    for (const lane of this.lanes.all)
      if (lane.top + lane.height > this.top && lane.top < this.top + this.height) this.paintLane(lane);
    this.paintLinks();
    if (view.selection && !view.selection.lane.isCollapsed) {
      const {lane, depth, start, end} = view.selection;
      surface.outline(this.x(start), this.x(end), this.lanes.rowTop(lane, depth) - this.top);
    }
    if (view.instant) {
      const {top, height} = this.lanes.all[view.instant.lane];
      surface.rectangle(Math.round(this.x(view.instant.time)), top + LANE_TITLE_HEIGHT - this.top, 1, height - LANE_TITLE_HEIGHT,
        palette.text);
    }
    this.paintRuler(ticks, step);
  }

  /** Those of the selection; or, if that is not a lock's span, of the contention that is wide enough. */
  paintLinks() {
    const {lanes, view: {selection, from, to}} = this;
    const {locks} = lanes;
    const chosen = selection && lanes.locksWith(selection.span) ? [selection] : null;

    if (!locks) return;
    const places = chosen ?? locks.places.filter(place => Math.min(place.end, to) - Math.max(place.start, from) >
      LEAST_LINKED_PIXELS * this.nsPerPixel && locks.kind(place.span ?? 0) === "contention");
    for (const place of places.slice(0, MOST_ARROWS)) {
      for (const other of locks.linked[locks.index(place)].slice(0, MOST_ARROWS))
        this.paintArrow(locks.isWait(place) ? place : other, locks.isWait(place) ? other : place, chosen ? 1 : 0.55);
    }
  }

  /** Within what the two have in common, at a place that keeps a chain's arrows apart.
   * @param {Place} wait @param {Place} cause @param {number} alpha */
  paintArrow(wait, cause, alpha) {
    const {context} = this.surface;
    const start = Math.max(wait.start, cause.start, this.view.from);
    const end = Math.min(wait.end, cause.end, this.view.to);
    const x = Math.round(this.x(start + (end - start) * (0.3 + this.lanes.all.indexOf(wait.lane) % 9 / 20)));
    const [tail, head] = [wait, cause].map(({lane, depth}) =>
      (lane.isCollapsed ? lane.top + LANE_TITLE_HEIGHT : this.lanes.rowTop(lane, depth)) + ROW_HEIGHT / 2 - this.top);
    const back = head > tail ? -7 : 7;

    if (start > end) return;
    context.globalAlpha = alpha;
    this.surface.rectangle(x - 1, tail, 2, head + back - tail, this.palette.text);
    context.beginPath();
    context.arc(x, tail, 3, 0, 2 * Math.PI);
    context.moveTo(x, head);
    context.lineTo(x - 4, head + back);
    context.lineTo(x + 4, head + back);
    context.fill();
    context.globalAlpha = 1;
  }

  /** @param {number[]} ticks @param {number} step */
  paintRuler(ticks, step) {
    const {view, surface, palette} = this;

    surface.rectangle(0, 0, this.width, RULER_HEIGHT, palette.page);
    surface.rectangle(0, RULER_HEIGHT - 1, this.width, 1, palette.line);
    for (const time of ticks) {
      const x = Math.round(this.x(time));
      const text = momentText(time, step, view.to);
      surface.rectangle(x, 6, 1, RULER_HEIGHT - 6, palette.line);
      surface.context.fillStyle = palette.soft;
      if (x + 5 + text.length * surface.letterWidth < this.width) surface.context.fillText(text, x + 5, 13);
    }
    if (view.brush) {
      surface.context.globalAlpha = 0.2;
      surface.rectangle(view.brush[0], 0, view.brush[1] - view.brush[0], this.height, palette.accent);
      surface.context.globalAlpha = 1;
    }
  }

  /** @param {Lane} lane */
  paintLane(lane) {
    const y = lane.top + LANE_TITLE_HEIGHT - this.top;

    for (let depth = -lane.lockRows.length; !lane.isCollapsed && depth < lane.rows.length; depth++)
      this.paintRow(this.lanes.row(lane, depth), this.lanes.rowTop(lane, depth) - this.top);
    if (lane.rows.length) this.paintStates(lane, y + 6);
    this.paintInstants(lane, y);
    this.paintTitle(lane, this.lanes.titleTop(lane, this.top) - this.top);
  }

  /** @param {Lane} lane @param {number} y */
  paintTitle(lane, y) {
    const {surface, palette} = this;
    const {context} = surface;
    const title = `${lane.isCollapsed ? "▸" : "▾"} ${this.lanes.title(lane)}`;
    const remarks = [`process ${lane.pid}`];

    if (lane.calls !== undefined && lane.rows.length) remarks.push(counted(lane.calls, "call"));
    if (this.lanes.hasRuns) remarks.unshift(`run ${lane.run + 1}`);
    surface.rectangle(0, y, this.width, LANE_TITLE_HEIGHT, palette.panel);
    context.save();
    context.font = `600 12px ${palette.sans}`;
    context.fillStyle = palette.text;
    context.fillText(title, 6, y + 12);
    const titleWidth = context.measureText(title).width;
    context.font = `11px ${palette.sans}`;
    context.fillStyle = palette.soft;
    context.fillText(remarks.join(" · "), titleWidth + 18, y + 12);
    context.restore();
  }

  /** @param {Row} row @param {number} y */
  paintRow(row, y) {
    const {lanes, view} = this;
    if (y < 0 || y > this.height) return;
    for (let span = lanes.firstReaching(row.first, row, view.from); span < row.end && lanes.starts[span] <= view.to;) {
      const index = lanes.spans.function[span];
      const named = view.shell.named(index);
      const kind = lanes.kind(span);
      const left = this.x(lanes.starts[span]);
      const right = this.x(lanes.ends[span]);
      const isThin = right - left < 1;
      const x = isThin ? Math.floor(left) : left;

      this.surface.box(x, isThin ? x + 1 : right, y, this.palette.color(kind, named),
        right - left > 20 ? view.label(span) : "", view.shell.isDimmed(index));
      span = isThin ? lanes.firstReaching(span + 1, row, view.from + (x + 1.5) * this.nsPerPixel) : span + 1;
    }
    // A pixel shows only the first of its spans, which would hide the ones that are looked for.
    this.eachInView(this.searched, row, (span, left, right) => {
      const color = this.palette.color(lanes.kind(span), view.shell.named(lanes.spans.function[span]));
      if (right - left < 2) this.surface.rectangle(Math.floor(left), y, 2, ROW_HEIGHT - 1, color);
    });
    this.eachInView(this.picked, row, (_, left, right) => this.surface.mark(left, right, y));
  }

  /** Visits those of the spans that are in the row, and no more than two in a pixel.
   * @param {number[]} spans in order @param {Row} row @param {(span: number, left: number, right: number) => void} visit */
  eachInView(spans, row, visit) {
    const {starts, ends} = this.lanes;
    const end = firstPassing(0, spans.length, at => spans[at] >= row.end);
    let at = firstPassing(0, end, place => spans[place] >= row.first && ends[spans[place]] >= this.view.from);

    while (at < end && starts[spans[at]] <= this.view.to) {
      const span = spans[at];
      visit(span, this.x(starts[span]), this.x(ends[span]));
      at = firstPassing(at + 1, end, place => ends[spans[place]] >= starts[span] + this.nsPerPixel);
    }
  }

  /** A strip that shows when the thread was off the CPU, by each pixel's share. @param {Lane} lane @param {number} y */
  paintStates(lane, y) {
    const {lanes, surface, palette, width} = this;
    const left = Math.max(this.x(lane.from), 0);
    const shares = {asleep: new Float32Array(width), preempted: new Float32Array(width), merged: new Float32Array(width)};
    const {offCpu} = lane;

    surface.rectangle(left, y + 1, Math.max(Math.min(this.x(lane.to), width) - left, 0), 3, palette.color("function"));
    for (let i = firstPassing(0, offCpu.length, at => lanes.ends[offCpu[at]] >= this.view.from); i < offCpu.length; i++) {
      const span = offCpu[i];
      const from = Math.max(this.x(lanes.starts[span]), 0);
      const to = Math.min(this.x(lanes.ends[span]), width);
      const kind = /** @type {keyof shares} */ (lanes.kind(span));
      const density = kind === "merged" ? lanes.spans.off_cpu[span] / lanes.spans.length[span] : 1;
      if (from >= width) break;
      for (let x = Math.floor(from); x < to; x++) shares[kind][x] += density * (Math.min(to, x + 1) - Math.max(from, x));
    }
    for (const [kind, pixels] of Object.entries(shares)) {
      const color = palette.color(kind === "merged" ? "schedule" : kind);
      pixels.forEach((share, x) => {
        if (share < 0.01) return;
        surface.context.globalAlpha = Math.min(Math.sqrt(share), 1);
        surface.rectangle(x, y - 1, 1, 7, color);
      });
    }
    surface.context.globalAlpha = 1;
  }

  /** @param {Lane} lane @param {number} y */
  paintInstants(lane, y) {
    const {surface, palette} = this;
    const {context} = surface;
    let lastMark = -Infinity;

    for (const instant of lane.instants) {
      const x = Math.round(this.x(instant.time));
      if (x < -5 || x > this.width + 5 || (instant.kind === "mark" && x < lastMark + 3)) continue;
      if (instant.kind === "mark") lastMark = x;
      const color = instantColor(palette, instant.kind);
      if (instant.kind === "gap") surface.rectangle(x - 1, y, 2, lane.height - LANE_TITLE_HEIGHT, color);
      context.fillStyle = color;
      context.beginPath();
      context.moveTo(x - 4, y + 1);
      context.lineTo(x + 4, y + 1);
      context.lineTo(x, y + 9);
      context.fill();
    }
  }
}

/** @param {Palette} palette @param {Instant["kind"]} kind */
function instantColor(palette, kind) {
  return {mark: "#2a9d68", gap: palette.slower, stall: palette.soft}[kind];
}
