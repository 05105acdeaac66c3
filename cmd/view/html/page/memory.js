// The memory in use over time, stacked by function, above the rate of allocations.
"use strict";

/** Hues of the bands. The last band is of all other functions. */
const BAND_HUES = [22, 208, 140, 48, 278, 178, 340];
const CHART = {left: 64, right: 12, top: 14, rate: 56, gap: 26, axis: 26};

/** Of 1, 2 and 5 times a power of ten, the least that is this large. @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return ([1, 2, 5].find(factor => factor * power >= least) ?? 10) * power;
}

/** @implements {View} */
class MemoryView {
  /** @param {Shell} shell @param {HistoryData} history */
  constructor(shell, history) {
    const {functions, allocations, runs} = history;

    this.title = "Memory over time";
    this.shell = shell;
    this.history = history;
    this.totals = Array.from(allocations, (_, step) => this.bandsAt(step).reduce((sum, bytes) => sum + bytes));
    this.most = Math.max(...this.totals);
    this.shown = [...functions.keys()].filter(band => this.totals.some((_, step) => this.bandsAt(step)[band]));
    /** @type {number | null} */
    this.marked = null;
    this.surface = new Surface("Memory over time. Arrow keys move along it.", () => this.paint());
    this.legend = make("div", {className: "legend"});
    this.element = make("div", {},
      make("div", {className: "tools"},
        make("button", {onclick: () => this.mark(this.totals.indexOf(this.most))}, "Show the peak"), this.legend),
      this.surface.element,
      make("p", {className: "note"}, `The most that was in use in each ${briefTimeText(history.step)}, by the function that ` +
        `allocated it.${runs > 1 ? ` The ${runs} runs follow each other.` : ""} Click for the figures of a moment.`));
    /** @type {Keys} */
    this.keys = {ArrowLeft: () => this.move(-5), ArrowRight: () => this.move(5), Escape: () => shell.select(null, null)};
    this.listen(this.surface.element);
  }

  /** @param {HTMLElement} element */
  listen(element) {
    element.onpointermove = event => showTooltip(event, this.describe(this.stepAt(event)));
    element.onclick = event => this.mark(this.stepAt(event));
  }

  /** @param {number} steps */
  move(steps) {
    this.mark(this.clamped((this.marked ?? 0) + steps));
  }

  /** @returns {State} */
  state() {
    return {step: this.marked ?? false};
  }

  /** @param {Address} address */
  restore(address) {
    const step = address.number("step", this.totals.length);
    if (step !== undefined) this.mark(step);
  }

  /** @param {number} step */
  bandsAt(step) {
    const count = this.history.functions.length;
    return [...this.history.bands.subarray(step * count, (step + 1) * count)];
  }

  /** @param {number} step */
  clamped(step) {
    return Math.max(0, Math.min(step, this.totals.length - 1));
  }

  get stepWidth() {
    return (this.surface.width - CHART.left - CHART.right) / this.totals.length;
  }

  /** @param {MouseEvent} event */
  stepAt(event) {
    return this.clamped(Math.floor((this.surface.point(event).x - CHART.left) / this.stepWidth));
  }

  /** @param {number} band */
  label(band) {
    return this.shell.named(this.history.functions[band]).label;
  }

  /** @param {number} step */
  heading(step) {
    const {start, step: ns} = this.history;
    return `${sizeText(this.totals[step])} at ${momentText(start + step * ns, ns)}`;
  }

  /** @param {number} step */
  describe(step) {
    const bytes = this.bandsAt(step);
    return [
      this.heading(step),
      ...this.shown.filter(band => bytes[band]).map(band => `${fitted(this.label(band), 48)}: ${sizeText(bytes[band])}`),
      counted(this.history.allocations[step], "allocation"),
    ];
  }

  /** @param {number} step */
  mark(step) {
    const bytes = this.bandsAt(step);

    this.marked = step;
    this.shell.select(null, card("", linkList(this.heading(step), this.shown.filter(band => bytes[band]).map(band => ({
      label: this.label(band),
      remark: percentText(bytes[band], this.totals[step]),
      figure: sizeText(bytes[band]),
      share: bytes[band] / this.totals[step],
      follow: this.history.functions[band] in this.shell.functions
        ? () => this.shell.select(this.history.functions[band], null) : null,
    }))) || `${this.heading(step)}.`));
    this.shell.speak(this.describe(step));
  }

  /** @param {number} band */
  color(band) {
    const {palette} = this.surface;
    return band < BAND_HUES.length ? `hsl(${BAND_HUES[band]} 62% ${palette.isDark ? 54 : 64}%)` : palette.color("merged");
  }

  focus() {
    this.surface.element.focus({preventScroll: true});
  }

  refresh() {
    this.surface.palette = new Palette();
    fill(this.legend, this.shown.map(band => legendItem(this.color(band), fitted(this.label(band), 32))));
    this.surface.redraw();
  }

  /** @param {boolean} isOwn */
  markSelection(isOwn) {
    if (!isOwn) this.marked = null;
    this.surface.redraw();
  }

  /** @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
  caption(text, x, y, align) {
    Object.assign(this.surface.context, {fillStyle: this.surface.palette.soft, textAlign: align});
    this.surface.context.fillText(text, x, y);
  }

  /** Fills the area under the steps. @param {number[]} heights @param {number} base @param {string} color */
  area(heights, base, color) {
    const {context} = this.surface;
    const width = this.stepWidth;

    context.beginPath();
    context.moveTo(CHART.left, base);
    heights.forEach((height, step) => {
      context.lineTo(CHART.left + step * width, base - height);
      context.lineTo(CHART.left + (step + 1) * width, base - height);
    });
    context.lineTo(CHART.left + heights.length * width, base);
    context.fillStyle = color;
    context.fill();
  }

  /** From the top band down, each over the one before. @param {number} base */
  paintBands(base) {
    const {surface, shell} = this;
    const scale = (base - CHART.top) / (this.most || 1);
    const tick = roundStep(44 / scale);
    let tops = this.totals;

    for (let bytes = 0; bytes <= this.most; bytes += tick) {
      surface.rectangle(CHART.left, base - bytes * scale, surface.width - CHART.left - CHART.right, 1, surface.palette.line);
      this.caption(sizeText(bytes), CHART.left - 6, base - bytes * scale, "right");
    }
    for (const band of [...this.shown].reverse()) {
      const index = this.history.functions[band];
      const isDimmed = shell.isDimmed(index) ||
        (index !== shell.selected && this.history.functions.includes(shell.selected ?? -1));
      this.area(tops.map(bytes => bytes * scale), base, isDimmed ? surface.palette.raised : this.color(band));
      tops = tops.map((bytes, step) => bytes - this.bandsAt(step)[band]);
    }
  }

  /** @param {number} base */
  paintRate(base) {
    const {allocations, step} = this.history;
    const most = Math.max(...allocations);

    this.area(Array.from(allocations, count => count && Math.max(CHART.rate * count / most, 1)), base, this.surface.palette.soft);
    this.caption(`Allocations, up to ${countText(most)} in ${briefTimeText(step)}`, CHART.left, base - CHART.rate - 9, "left");
  }

  /** @param {number} y */
  paintTimes(y) {
    const {start, step} = this.history;
    const scale = this.stepWidth / step, end = start + this.totals.length * step, tick = roundStep(90 / scale);

    this.surface.rectangle(CHART.left, y, (end - start) * scale, 1, this.surface.palette.line);
    for (let ns = Math.ceil(start / tick) * tick; ns < end - 30 / scale; ns += tick) {
      this.surface.rectangle(CHART.left + (ns - start) * scale, y, 1, 5, this.surface.palette.soft);
      this.caption(momentText(ns, tick, end), CHART.left + (ns - start) * scale, y + 14, "center");
    }
  }

  paint() {
    const {surface} = this;
    const bottom = surface.height - CHART.axis;

    if (this.stepWidth <= 0) return;
    this.paintBands(Math.max(bottom - CHART.rate - CHART.gap, CHART.top + 1));
    this.paintRate(bottom);
    this.paintTimes(bottom);
    if (this.marked !== null)
      surface.rectangle(CHART.left + (this.marked + 0.5) * this.stepWidth, 0, 1, bottom, surface.palette.text);
    surface.setContentHeight(surface.height);
  }
}
