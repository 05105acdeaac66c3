// What a search finds. Text is looked for as it is, and /text/ or /text/i is a regular expression. Case is ignored.
"use strict";

const LONGEST_SEARCH_MS = 2000;

/** `labels` is missing if there is no search, or it failed. @typedef {{labels?: Set<string>, remark?: string}} Found */

/** The whole of the worker's script. Its first message says that it has begun. */
function matchInWorker() {
  onmessage = (/** @type {MessageEvent<{pattern: RegExp, labels: string[]}>} */ {data: {pattern, labels}}) => {
    postMessage(null);
    postMessage(new Set(labels.filter(label => pattern.test(label))));
  };
}

/** An expression can take years, and only a worker can be stopped. */
class Searcher {
  constructor() {
    this.script = URL.createObjectURL(new Blob([`(${matchInWorker})()`], {type: "text/javascript"}));
    /** @type {Worker | null} */
    this.worker = null;
    this.timer = 0;
  }

  /** `done` is called now or later, unless another search comes first.
   * @param {string} typed @param {string[]} labels @param {(found: Found) => void} done */
  find(typed, labels, done) {
    const text = typed.trim().toLowerCase();
    const source = /^\/(.+)\/i?$/i.exec(typed.trim())?.[1];

    this.stop();
    if (!text) return done({});
    if (source) return this.match(source, labels, done);
    // A span's name may well start with a slash.
    const found = new Set(labels.filter(label => label.toLowerCase().includes(text)));
    if (!text.startsWith("/")) return done({labels: found});
    done(found.size ? {labels: found, remark: "As text"} : {remark: "End the regular expression with / or /i"});
  }

  /** @param {string} source @param {string[]} labels @param {(found: Found) => void} done */
  match(source, labels, done) {
    let pattern;
    try {
      pattern = new RegExp(source, "i");
    } catch (error) {
      return done({remark: `Not a valid regular expression: ${String(error).split(": ").pop()?.toLowerCase()}`});
    }
    const worker = this.worker = new Worker(this.script);
    /** @param {Found} found */
    const finish = found => {
      this.stop();
      done(found);
    };

    worker.onmessage = ({data}) => {
      if (data) finish({labels: data});
      else this.timer = setTimeout(finish, LONGEST_SEARCH_MS, {remark: "Stopped: this regular expression takes too long"});
    };
    worker.onerror = event => {
      event.preventDefault();
      finish({remark: "The browser could not run this regular expression"});
    };
    worker.postMessage({pattern, labels});
  }

  stop() {
    clearTimeout(this.timer);
    if (!this.worker) return;
    this.worker.onmessage = this.worker.onerror = null;
    this.worker.terminate();
    this.worker = null;
  }
}

/** There is one search box, whichever subject is open. */
const SEARCHER = new Searcher();
