// A table of functions or lines. It grows as it is scrolled.
"use strict";

const ROWS_AT_A_TIME = 150;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(index: number) => number | undefined} value of a function, to sort by
 * @property {(value: number, index: number) => string} text
 * @property {(value: number) => number} [share] for a bar
 * @property {(index: number) => string} [tone] a class for its cell
 * @property {boolean} [isWide]
 * @property {boolean} [isOptional] it makes room for the names in a narrow window
 */

/**
 * What a table shows, and which of it is selected. The shell is that for the functions.
 * @typedef {object} Rows
 * @property {Named[]} functions
 * @property {number | null} selected
 * @property {(index: number) => boolean} isDimmed
 * @property {(index: number, context: null) => void} select
 */

/** @param {Column} column */
function columnClasses(column) {
  return `${column.isWide ? "wide" : ""} ${column.isOptional ? "optional" : ""}`;
}

/** @implements {View} */
class TableView {
  /**
   * @param {Rows} rows
   * @param {Column[]} columns
   * @param {Column | null} sorted null keeps the order that the functions come in
   * @param {string} note
   */
  constructor(rows, columns, sorted, note, noun = "Function") {
    this.title = "Functions";
    this.rows = rows;
    this.columns = columns;
    /** @type {Column | "name" | null} */
    this.sorted = sorted;
    this.isReversed = false;
    /** @type {number[]} */
    this.order = [];
    this.body = make("tbody", {
      onkeydown: event => onKey(event, {
        ArrowDown: () => this.move(1),
        ArrowUp: () => this.move(-1),
        PageDown: () => this.move(20),
        PageUp: () => this.move(-20),
        Home: () => this.move(-Infinity),
        Enter: () => this.move(0),
      }),
    });
    this.headings = new Map(/** @type {const} */ (["name", ...columns]).map(column => [column,
      make("th", {scope: "col", className: column === "name" ? "" : columnClasses(column)},
        make("button", {onclick: () => this.sortBy(column)}, column === "name" ? noun : column.title))]));
    this.empty = make("p", {className: "empty"}, `No ${noun.toLowerCase()} matches.`);
    this.scroller = make("div", {className: "scroller"},
      make("table", {className: "functions", role: "grid"},
        make("thead", {}, make("tr", {}, ...this.headings.values())), this.body), this.empty);
    this.scroller.onscroll = () => {
      const {scrollTop, scrollHeight, clientHeight} = this.scroller;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.grow();
    };
    this.element = make("div", {}, this.scroller, make("p", {className: "note"}, note));
  }

  /** @param {Column | "name"} column */
  sortBy(column) {
    this.isReversed = column === this.sorted && !this.isReversed;
    this.sorted = column;
    this.refresh();
  }

  /** @param {number} a @param {number} b */
  compare(a, b) {
    const {sorted, rows: {functions}} = this;
    if (sorted === "name") return functions[a].label < functions[b].label ? -1 : 1;
    return sorted ? (sorted.value(b) ?? -Infinity) - (sorted.value(a) ?? -Infinity) || a - b : a - b;
  }

  rowsInSearch() {
    return [...this.rows.functions.keys()].filter(index => !this.rows.isDimmed(index));
  }

  refresh() {
    const direction = this.isReversed ? -1 : 1;

    for (const [column, heading] of this.headings)
      heading.ariaSort = column !== this.sorted ? null : (column === "name") === this.isReversed ? "descending" : "ascending";
    this.order = this.rowsInSearch().sort((a, b) => direction * this.compare(a, b));
    this.empty.hidden = this.order.length > 0;
    this.body.replaceChildren();
    this.scroller.scrollTop = 0;
    this.grow();
    this.markSelection();
  }

  grow() {
    const shown = this.body.rows.length;
    this.body.append(...this.order.slice(shown, shown + ROWS_AT_A_TIME).map(index => this.row(index)));
  }

  /** @param {number} index */
  row(index) {
    const named = this.rows.functions[index];
    const cells = this.columns.map(column => {
      const value = column.value(index);
      const tone = value === undefined ? "soft" : column.share ? "share" : column.tone?.(index) ?? "";
      const cell = make("td", {className: `${columnClasses(column)} ${tone}`},
        value === undefined ? "–" : column.text(value, index));
      return column.share ? withShare(cell, column.share(value ?? 0)) : cell;
    });
    return make("tr", {tabIndex: -1, onclick: () => this.rows.select(index, null)},
      make("td", {title: named.label},
        make("div", {className: "labelled"}, nameElement(named.label), ...badges(named))),
      ...cells);
  }

  /** Tab reaches one row; the arrows reach the others. */
  markSelection() {
    const at = this.order.indexOf(this.rows.selected ?? -1);
    const reached = at >= 0 && at < this.body.rows.length ? at : 0;

    [...this.body.rows].forEach((row, position) => {
      row.ariaSelected = String(position === at);
      row.tabIndex = position === reached ? 0 : -1;
    });
  }

  /** @param {number} step */
  move(step) {
    const at = [...this.body.rows].findIndex(row => row === document.activeElement);
    const to = Math.max(0, Math.min(at + step, this.order.length - 1));

    if (to >= this.body.rows.length) this.grow();
    this.rows.select(this.order[to], null);
    this.body.rows[to].focus();
  }

  focus() {
    [...this.body.rows].find(row => row.tabIndex === 0)?.focus();
  }
}
