// The spans of some functions on the timeline: those that the search finds, or the selected one.
"use strict";

class SpanMatches {
  /** @param {Lanes} lanes @param {ReportFunction[]} functions @param {(index: number) => boolean} isWanted */
  constructor(lanes, functions, isWanted) {
    const {spans} = lanes;

    this.lanes = lanes;
    this.functions = functions.filter((_, index) => isWanted(index));
    /** Row by row. A merged box knows only its longest function, so it is not among them. @type {number[]} */
    this.spans = [];
    for (let span = 0; this.functions.length && span < spans.function.length; span++)
      if (!spans.merged[span] && isWanted(spans.function[span])) this.spans.push(span);
    /** @type {number[] | null} */
    this.sorted = null;
  }

  get inTimeOrder() {
    const {starts} = this.lanes;
    return this.sorted ??= [...this.spans].sort((a, b) => starts[a] - starts[b] || a - b);
  }

  /** The one after or before a span that starts at `time`, round and round.
   * @param {number} step 1 or -1 @param {number} time @param {number} span @returns {number | undefined} */
  next(step, time, span) {
    const {inTimeOrder: order, lanes: {starts}} = this;
    const at = firstPassing(0, order.length, place => (starts[order[place]] - time || order[place] - span) >= 0);
    return order.at((step < 0 ? at - 1 : order[at] === span ? at + 1 : at) % order.length);
  }

  /** How many there are to step through, and what became of the other calls. @param {number | null} selected a span */
  text(selected) {
    const {spans, data, kinds} = this.lanes;
    const count = this.spans.length;
    const at = selected === null ? -1 : this.inTimeOrder.indexOf(selected);
    // A span that was resumed, inherited or sampled is not one of its function's calls.
    const drawn = this.spans.filter(span => !spans.origin[span] && !spans.is_sampled[span]).length;
    const missing = this.functions.reduce((sum, named) => sum + (named.numbers.calls ?? 0), 0) - drawn;
    const causes = [kinds.has("merged") && "merged", this.functions.some(named => named.untimed) && "only counted",
      data.lanes_left_out && "in threads that are left out"].filter(Boolean);

    if (!this.functions.length) return "";
    const found = `${at < 0 ? "" : `${countText(at + 1)} of `}${countText(count)} on the timeline`;
    return missing <= 0 || !causes.length ? found
      : `${found}; ${counted(missing, count ? "other call" : "call")} ${missing > 1 ? "are" : "is"} ${causes.join(" or ")}`;
  }
}
