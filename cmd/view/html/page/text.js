// Numbers and names as ftr prints them.
"use strict";

/** @type {[number, string][]} */
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
const COUNT_FORMAT = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});

/** @type {Record<string, string>} */
const KIND_TITLES = {
  function: "function",
  sampled: "sampled",
  library: "library",
  span: "span",
  syscall: "system call",
  fault: "page fault",
  irq: "interrupt",
  softirq: "soft interrupt",
  kernel: "kernel",
  schedule: "off the CPU",
  asleep: "asleep",
  preempted: "pre-empted",
  merged: "merged",
  contention: "waits for a lock",
  idle: "idle",
  hold: "holds a lock",
  wake: "wakes",
};

/** @param {number} ns */
function unitFor(ns) {
  return TIME_UNITS.find(([size]) => Math.abs(ns) >= size * 0.9999995) ?? TIME_UNITS[3];
}

/** @param {number} ns */
function timeText(ns) {
  const [size, unit] = unitFor(ns);
  return `${(ns / size).toFixed(size > 1 ? 3 : 0)} ${unit}`;
}

/** @param {boolean | undefined} isEstimate @param {string} text */
function marked(isEstimate, text) {
  return isEstimate ? `~${text}` : text;
}

/** With three figures. @param {number} ns */
function briefTimeText(ns) {
  const rounded = Number(ns.toPrecision(3));
  const [size, unit] = unitFor(rounded);
  return `${size > 1 && rounded < 1e12 ? (rounded / size).toPrecision(3) : Math.round(rounded / size)} ${unit}`;
}

/**
 * A point in time, with the decimals that tell it from one `step` away.
 * @param {number} ns
 * @param {number} step
 * @param {number} [scale] picks the unit
 */
function momentText(ns, step, scale = ns) {
  const [size, unit] = unitFor(scale);
  return `${(ns / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${unit}`;
}

/** One of ftr's own sentences, with the signs that a terminal lacks. @param {string} text */
function typeset(text) {
  return text.replace(/(\d) us\b/g, "$1 µs").replaceAll(" -> ", " → ");
}

/** One of ftr's messages, which a terminal has after "ftr: ". @param {string} text */
function sentence(text) {
  return `${text[0].toUpperCase()}${typeset(text.slice(1))}${text.endsWith(".") ? "" : "."}`;
}

/** @param {number} count */
function countText(count) {
  return COUNT_FORMAT.format(count);
}

/** @param {number} bytes */
function sizeText(bytes) {
  const power = bytes < 1000 ? 0 : Math.floor(Math.log10(bytes / 0.99995) / 3);
  return power ? `${(bytes / 1000 ** power).toFixed(1)} ${"kMGTPE"[power - 1]}B` : `${bytes} B`;
}

/** "1 call", "2 calls". @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${countText(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
function percentText(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

/** @param {number} change @param {(size: number) => string} format */
function signed(change, format) {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + format(Math.abs(change));
}

/** Of "std::vector" in "std::vector::at(int)". @param {string} label */
function scopeLength(label) {
  return Math.max(label.split(/[(<[ ]/, 1)[0].lastIndexOf("::"), 0);
}

/** Shortens a label to `room` letters, its scope first. @param {string} label @param {number} room */
function fitted(label, room) {
  if (label.length <= room) return label;
  const dropped = Math.min(scopeLength(label), label.length - room + 1);
  const text = dropped ? `…${label.slice(dropped).replace(/^::/, "")}` : label;
  return text.length > room ? `${text.slice(0, room - 1)}…` : text;
}

/** @param {string} text */
function textHash(text) {
  let hash = 0;
  for (const letter of text) hash = Math.imul(hash ^ letter.charCodeAt(0), 0x9e3779b1) >>> 7;
  return hash;
}
