// What ftr has put into the page; cmd/view/html/page.h gives the encoding. Times are nanoseconds.
"use strict";

/** @typedef {Uint8Array | Float64Array} NumberList */

/**
 * @typedef {object} Named
 * @property {string} label
 * @property {string} kind
 * @property {string | null} [module]
 * @property {string | null} [source]
 * @property {boolean} [muted]
 * @property {boolean} [estimated] its self time is from samples
 * @property {boolean} [untimed] its total is too, and its calls are not known by caller
 */

/**
 * A row of `ftr report --format=json`.
 * @typedef {{calls: number, total_ns: number, self_ns: number} &
 *     Record<string, number | undefined>} Numbers
 */

/**
 * @typedef {object} SlowCall
 * @property {number} [lane] missing if its thread is not on the timeline
 * @property {number} tid
 * @property {number} depth
 * @property {number} start
 * @property {number} end
 * @property {number} total
 * @property {string | null} values
 */

/**
 * `bounds` has one more item than `counts`.
 * @typedef {Named & {numbers: Numbers, bounds: number[], counts: number[], slowest: SlowCall[],
 *     counters: [string, string][], listings?: number[]}} ReportFunction
 */

/** Its line, total, self and text. @typedef {[number, number, number, string]} SourceRow */

/** A function's lines in one file. @typedef {{name: string, file: string, warning?: string, rows: SourceRow[]}} Listing */

/**
 * @typedef {object} LinesData
 * @property {(Named & {numbers: Numbers, file: string, line: number, listings: number[]})[]} rows of `report --lines`
 * @property {Listing[]} listings
 * @property {number} on_cpu_ns
 * @property {string} note
 */

/**
 * Nodes from the root down, each before its callees. A diff has the old side's sums too.
 * A node's time may lack up to `doubt`.
 * @typedef {Record<"depth" | "function" | "calls" | "total" | "self", NumberList> &
 *     Partial<Record<"off_cpu" | "old_calls" | "old_total" | "old_self", NumberList>> &
 *     {left_out: number, least: number, doubt?: number}} TreeData
 */

/**
 * @typedef {object} LaneData
 * @property {string | null} name
 * @property {number} pid
 * @property {number} tid
 * @property {number} run
 * @property {number} origin where its run starts on the timeline
 * @property {number} [calls] missing if they were not all counted
 */

/**
 * `lead` is the time from the end of the span before it in its row. `merged` is 0 for one call.
 * @typedef {Record<"lead" | "length" | "uncharged" | "self" | "merged" | "off_cpu" | "kernel" |
 *     "function" | "kind" | "origin" | "end" | "is_sampled" | "has_values", NumberList>} SpanData
 */

/**
 * @typedef {object} Instant
 * @property {"mark" | "gap" | "stall"} kind
 * @property {number} lane
 * @property {number} time
 * @property {number} count how many it stands for
 * @property {string} text
 */

/**
 * Waits for locks, and their causes. `kind` is an index in LOCK_KINDS, and `label` and `path` are in `texts`.
 * @typedef {object} LockData
 * @property {Record<"lane" | "starts_row" | "start" | "length" | "handover" | "kind" | "is_unfinished" |
 *     "label" | "path", NumberList>} spans
 * @property {Record<"wait" | "cause", NumberList>} links
 * @property {string[]} texts
 */

/**
 * @typedef {object} TimelineData
 * @property {LaneData[]} lanes
 * @property {number} lanes_left_out
 * @property {Record<"lane" | "depth" | "count", NumberList>} rows
 * @property {SpanData} spans
 * @property {string[]} values of the spans that have some, in their order
 * @property {Instant[]} instants
 * @property {LockData} [locks]
 * @property {string[]} kinds
 * @property {string[]} origins
 * @property {string[]} ends
 * @property {string} replay the start of the command that prints this trace
 * @property {string} note
 */

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} subtitle
 * @property {[string, string][]} figures
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {boolean} is_compensated
 * @property {string} table_note
 * @property {string} tree_note
 * @property {HeapData} [heap]
 */

/**
 * A measure of allocations, which its trees have for times.
 * @typedef {{title: string, noun: string, is_size: boolean, top_down: TreeData, bottom_up: TreeData}} HeapWeight
 */

/**
 * Each list of numbers has one for each weight.
 * @typedef {Named & {own: number[], with_callees: number[], lines: {label: string, own: number[]}[]}} HeapFunction
 */

/**
 * The memory in use, in equal steps of time.
 * @typedef {object} HistoryData
 * @property {number[]} functions of each band
 * @property {NumberList} bands the bytes of each, step by step
 * @property {NumberList} allocations
 * @property {number} start
 * @property {number} step
 * @property {number} runs
 */

/**
 * @typedef {PageData & {functions: HeapFunction[], weights: Record<string, HeapWeight>, chosen: number,
 *   history: HistoryData}} HeapData
 */

/**
 * @typedef {PageData & {
 *     page: "report", functions: ReportFunction[], on_cpu_ns: number, omits_off_cpu: boolean, has_all_edges: boolean,
 *     edges: Record<"caller" | "callee" | "calls" | "total", NumberList>,
 *     top_down: TreeData, bottom_up: TreeData, timeline: TimelineData, lines?: LinesData}} ReportData
 */

/**
 * `old` and `new` are plain averages; the other times are those that the verdict is on.
 * @typedef {Named & {old?: Numbers, new?: Numbers, verdict: string, status: string, what: string | null,
 *     old_self_ns: number, total_change_ns: number, change_ns: number, interval: string, path: string | null}} DiffFunction
 */

/**
 * @typedef {PageData & {
 *     page: "diff", functions: DiffFunction[], verdict: string, verdict_text: string,
 *     old_facts: [string, string][], old_runs: number, new_runs: number, top_down: TreeData}} DiffData
 */

/** Stands for the functions that the page has no room for. @type {Named} */
const OTHER_FUNCTIONS = {label: "[other functions]", kind: "merged"};

/** Where each takes one byte, the bytes are the numbers. @param {Uint8Array} bytes @param {number} count */
function readVarints(bytes, count) {
  if (bytes.length === count) return bytes;
  const numbers = new Float64Array(count);
  for (let i = 0, at = 0; i < count; i++) {
    let byte = bytes[at++];
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) value += ((byte = bytes[at++]) & 127) * scale;
    numbers[i] = value;
  }
  return numbers;
}

/**
 * Puts the lists of numbers into the objects under `parent`.
 * @param {Record<string, any>} parent
 * @param {Uint8Array} bytes
 */
function attachColumns(parent, bytes) {
  for (const [key, value] of Object.entries(parent)) {
    if (value?.constructor !== Object) continue;
    if ("from" in value) parent[key] = readVarints(bytes.subarray(value.from, value.to), value.count);
    else attachColumns(value, bytes);
  }
}

/**
 * @param {string} base64
 * @returns {Promise<ReportData | DiffData>}
 */
async function unpack(base64) {
  const binary = atob(base64);
  const packed = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const end = bytes.indexOf(0);
  const data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  attachColumns(data, bytes.subarray(end + 1));
  return data;
}
