// The timeline's waits for locks, and the holds and wakes that caused them. They are spans too,
// numbered after the calls, in rows above their thread's calls. Those rows have negative depths.
"use strict";

const LOCK_KINDS = ["contention", "idle", "hold", "wake"];

class LockSpans {
  /** @param {Lanes} lanes @param {LockData} data */
  constructor(lanes, data) {
    const {spans, links} = data;

    this.lanes = lanes;
    this.data = data;
    this.first = lanes.spans.length.length;
    /** @type {Place[]} */
    this.places = [];
    /** The causes of a wait, the main one first; the waits of a cause. @type {Place[][]} */
    this.linked = [];
    for (let at = 0; at < spans.length.length; at++) {
      const lane = lanes.all[spans.lane[at]];
      const span = this.first + at;
      const start = lanes.starts[span] = spans.start[at];
      const end = lanes.ends[span] = start + spans.length[at];

      if (spans.starts_row[at]) lane.lockRows.push({first: span, end: span});
      lane.lockRows[lane.lockRows.length - 1].end++;
      lane.from = Math.min(lane.from, start);
      lane.to = Math.max(lane.to, end);
      lanes.kinds.add(this.kind(span));
      this.places.push({lane, depth: -lane.lockRows.length, span, start, end});
      this.linked.push([]);
    }
    links.wait.forEach((wait, at) => {
      this.linked[wait].push(this.places[links.cause[at]]);
      this.linked[links.cause[at]].push(this.places[wait]);
    });
  }

  /** @param {number} span */
  kind(span) {
    return LOCK_KINDS[this.data.spans.kind[span - this.first]];
  }

  /** @param {Place} place */
  index(place) {
    return (place.span ?? 0) - this.first;
  }

  /** @param {Place} place */
  isWait(place) {
    return ["contention", "idle"].includes(this.kind(place.span ?? 0));
  }

  /** @param {number} span */
  label(span) {
    return this.data.texts[this.data.spans.label[span - this.first]];
  }

  /** @param {Place} place */
  path(place) {
    return this.data.texts[this.data.spans.path[this.index(place)]];
  }

  /** @param {Place} place @returns {[string, string | 0][]} */
  facts(place) {
    const [cause] = this.isWait(place) ? this.linked[this.index(place)] : [];
    const handover = this.data.spans.handover[this.index(place)];

    return [
      ["Duration", place.end - place.start && timeText(place.end - place.start)],
      ["After a release", handover && timeText(handover)],
      ["In", this.path(place)],
      [cause && this.kind(cause.span ?? 0) === "hold" ? "Held by" : "Woken by",
        cause ? `${this.lanes.title(cause.lane)}, in ${this.path(cause)}` : 0],
      ["Note", this.data.spans.is_unfinished[this.index(place)] ? "it timed out, or had not ended" : 0],
    ];
  }

  /** Ranked by the time that each has in common with `within`.
   * @param {Place[]} places @param {{start: number, end: number}} within @param {(place: Place) => void} go @returns {Link[]} */
  links(places, within, go) {
    /** @param {Place} place */
    const part = place => Math.min(place.end, within.end) - Math.max(place.start, within.start);
    const ranked = [...places].sort((a, b) => part(b) - part(a)).slice(0, 100);

    return ranked.map(place => ({
      label: this.label(place.span ?? 0).replace(/^(waits for|holds) (the \w+ in )?/, ""),
      remark: this.lanes.title(place.lane),
      figure: part(place) > 0 ? briefTimeText(part(place)) : "",
      share: part(place) / part(ranked[0]),
      follow: () => go(place),
    }));
  }

  /** @param {Place} place of a wait, a cause or a call @param {(place: Place) => void} go */
  section(place, go) {
    if (place.depth >= 0) {
      const waits = this.places.filter(each =>
        each.lane === place.lane && each.end > place.start && each.start < place.end && this.isWait(each));
      return linkList("Its waits", this.links(waits, place, go), 3);
    }
    return linkList(this.isWait(place) ? "Caused by" : "Waiters", this.links(this.linked[this.index(place)], place, go), 5);
  }

  /** @param {(place: Place) => void} go */
  longest(go) {
    const waits = this.places.filter(place => this.kind(place.span ?? 0) === "contention");
    return linkList("Longest waits for locks", this.links(waits, {start: 0, end: Infinity}, go), 5);
  }
}
