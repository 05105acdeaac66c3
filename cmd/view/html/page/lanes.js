// The timeline's model: a lane for each thread, a row for each depth, and spans in order of time.
"use strict";

const RULER_HEIGHT = 24;
const LANE_TITLE_HEIGHT = 22;
const STRIP_HEIGHT = 16;
const LANE_HEAD_HEIGHT = LANE_TITLE_HEIGHT + STRIP_HEIGHT;

/** The spans from `first` up to `end`. @typedef {{first: number, end: number}} Row */

/**
 * @typedef {LaneData & {rows: Row[], lockRows: Row[], instants: Instant[], offCpu: number[], from: number, to: number,
 *     top: number, height: number, isCollapsed: boolean}} Lane
 */

/**
 * The first index from `low` up to `high` that passes, where all after it pass too.
 * @param {number} low
 * @param {number} high
 * @param {(index: number) => boolean} passes
 */
function firstPassing(low, high, passes) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Lanes {
  /** @param {TimelineData} data */
  constructor(data) {
    const count = data.spans.length.length + (data.locks?.spans.length.length ?? 0);

    this.data = data;
    this.spans = data.spans;
    this.starts = new Float64Array(count);
    this.ends = new Float64Array(count);
    /** @type {Map<number, string>} */
    this.values = new Map();
    /** @type {Set<string>} */
    this.kinds = new Set();
    /** @type {Lane[]} */
    this.all = data.lanes.map(lane => ({
      ...lane, rows: [], lockRows: [], instants: [], offCpu: [], from: Infinity, to: 0, top: 0, height: 0,
      isCollapsed: false,
    }));
    for (let row = 0, first = 0; row < data.rows.count.length; first += data.rows.count[row++])
      this.addRow(this.all[data.rows.lane[row]], data.rows.depth[row], {first, end: first + data.rows.count[row]});
    /** @type {LockSpans | undefined} */
    this.locks = data.locks && new LockSpans(this, data.locks);
    /** In order of time; the data has them thread by thread. */
    this.instants = [...data.instants].sort((a, b) => a.time - b.time);
    for (const instant of this.instants) {
      const lane = this.all[instant.lane];
      lane.instants.push(instant);
      lane.from = Math.min(lane.from, instant.time);
      lane.to = Math.max(lane.to, instant.time);
    }
    for (const lane of this.all) lane.offCpu.sort((a, b) => this.starts[a] - this.starts[b]);
    this.to = Math.max(1, ...this.all.map(lane => lane.to));
    this.from = Math.min(this.to - 1, ...this.all.map(lane => lane.from));
    this.hasRuns = this.all.some(lane => lane.run > 0);
  }

  /** @param {Lane} lane @param {number} depth @param {Row} row */
  addRow(lane, depth, row) {
    const {spans} = this;
    let time = 0;

    for (let span = row.first; span < row.end; span++) {
      const kind = this.kind(span);
      this.starts[span] = time += spans.lead[span];
      this.ends[span] = time += spans.length[span];
      this.kinds.add(kind);
      if (spans.has_values[span]) this.values.set(span, this.data.values[this.values.size]);
      if (kind === "asleep" || kind === "preempted" || spans.off_cpu[span]) lane.offCpu.push(span);
    }
    lane.rows[depth] = row;
    lane.from = Math.min(lane.from, this.starts[row.first]);
    lane.to = Math.max(lane.to, time);
  }

  /** The locks, if the span is one of theirs. @param {number | null} span */
  locksWith(span) {
    return span !== null && this.locks && span >= this.locks.first ? this.locks : null;
  }

  /** @param {Lane} lane @param {number} depth */
  row(lane, depth) {
    return depth < 0 ? lane.lockRows[-1 - depth] : lane.rows[depth];
  }

  /** @param {number} span @returns {string} */
  kind(span) {
    if (this.locks && span >= this.locks.first) return this.locks.kind(span);
    if (this.spans.is_sampled[span]) return "sampled";
    return this.spans.merged[span] ? "merged" : this.data.kinds[this.spans.kind[span]];
  }

  /** Places the lanes, and gives their height. */
  arrange() {
    let top = RULER_HEIGHT;
    for (const lane of this.all) {
      lane.top = top;
      top += lane.height = LANE_HEAD_HEIGHT + (lane.isCollapsed ? 0 : (lane.lockRows.length + lane.rows.length) * ROW_HEIGHT + 8);
    }
    return top;
  }

  /** @param {Lane} lane @param {number} depth */
  rowTop(lane, depth) {
    return lane.top + LANE_HEAD_HEIGHT + (lane.lockRows.length + depth) * ROW_HEIGHT;
  }

  /** A title stays under the ruler while its lane scrolls by. @param {Lane} lane @param {number} scrolled */
  titleTop(lane, scrolled) {
    return Math.max(lane.top, Math.min(scrolled + RULER_HEIGHT, lane.top + lane.height - LANE_TITLE_HEIGHT));
  }

  /** The first span from `first` on that ends at `time` or later. @param {number} first @param {Row} row @param {number} time */
  firstReaching(first, row, time) {
    return firstPassing(first, row.end, span => this.ends[span] >= time);
  }

  /** @param {Row | undefined} row @param {number} time @param {number} reach */
  nearest(row, time, reach) {
    if (!row) return null;
    const after = this.firstReaching(row.first, row, time);
    const ahead = after < row.end ? this.starts[after] - time : Infinity;
    const behind = after > row.first ? time - this.ends[after - 1] : Infinity;
    return Math.min(ahead, behind) > reach ? null : ahead <= behind ? after : after - 1;
  }

  /** @param {Lane} lane @param {number} depth @param {number} span @returns {Place} */
  place(lane, depth, span) {
    return {lane, depth, span, start: this.starts[span], end: this.ends[span]};
  }

  /** @param {Lane} lane @param {number} depth @param {number} time @param {number} reach */
  placeNear(lane, depth, time, reach) {
    const span = this.nearest(this.row(lane, depth), time, reach);
    return span === null ? null : this.place(lane, depth, span);
  }

  /** @param {number} span not one of the locks */
  placeOf(span) {
    const {lane, depth} = this.data.rows;
    const row = firstPassing(0, lane.length, at => this.all[lane[at]].rows[depth[at]].end > span);
    return this.place(this.all[lane[row]], depth[row], span);
  }

  /** Calls that take no time may share their start and end. @param {Lane} lane @param {number} depth
   * @param {number} start @param {number} end @param {number | null} index of the function to prefer */
  placeAt(lane, depth, start, end, index) {
    const row = this.row(lane, depth);
    let found;

    for (let span = row && this.firstReaching(row.first, row, end); row && span < row.end && this.ends[span] === end; span++)
      if (this.starts[span] === start && (!found || this.spans.function[span] === index)) found = this.place(lane, depth, span);
    return found;
  }

  /** @param {Lane} lane */
  title(lane) {
    return `${lane.name ?? "thread"} ${lane.tid}`;
  }
}
