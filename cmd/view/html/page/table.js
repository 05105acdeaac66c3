// A table of functions or lines. It has only the rows around those in view, and grows as it is scrolled.
"use strict";

const ROWS_AT_A_TIME = 150;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(index: number) => number | undefined} value of a function, to sort by
 * @property {(value: number, index: number) => string} text
 * @property {(value: number) => number} [share] for a bar
 * @property {(index: number) => string} [tone] a class for its cell
 * @property {"narrow" | "wide"} [size]
 * @property {660 | 800 | 940} [shownFrom] in a view of fewer pixels it makes room for the names; page.css has each
 */

/**
 * What a table shows, and which of it is selected. The shell is that for the functions.
 * @typedef {object} Rows
 * @property {Named[]} functions
 * @property {number | null} selected
 * @property {(index: number) => boolean} isDimmed
 * @property {(index: number) => boolean} [isMarked] it is a part of the selected function
 * @property {(index: number, context: null) => void} select
 */

/** @param {Column} column */
function columnClasses(column) {
  return `${column.size ?? ""} ${column.shownFrom ? `from-${column.shownFrom}` : ""}`;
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
    this.firstSorted = sorted;
    this.isReversed = false;
    /** @type {number[]} */
    this.order = [];
    /** The place in `order` of the body's first row. */
    this.first = 0;
    /** The row that was last scrolled to, as an index. @type {number | undefined} */
    this.revealed = undefined;
    this.body = make("tbody", {
      onkeydown: event => onKey(event, {
        ArrowDown: () => this.move(1),
        ArrowUp: () => this.move(-1),
        PageDown: () => this.move(20),
        PageUp: () => this.move(-20),
        Home: () => this.move(-Infinity),
        End: () => this.move(Infinity),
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
    this.scroller.onscroll = () => this.grow();
    this.element = make("div", {}, this.scroller, make("p", {className: "note"}, note));
  }

  /** @returns {State} */
  state() {
    const {sorted} = this;
    return {
      sort: sorted !== null && sorted !== this.firstSorted && (sorted === "name" ? sorted : addressName(sorted)),
      reversed: this.isReversed && 1,
    };
  }

  /** @param {Address} address */
  restore(address) {
    this.sorted = address.text("sort") === "name" ? "name" : address.titled("sort", this.columns) ?? this.firstSorted;
    this.isReversed = address.number("reversed") === 1;
    this.refresh();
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
    const order = this.rowsInSearch().sort((a, b) => direction * this.compare(a, b));
    this.empty.hidden = order.length > 0;
    if (order.length !== this.order.length || order.some((index, at) => index !== this.order[at])) {
      this.order = order;
      this.revealed = undefined;
      this.rebuild(Math.max(this.chosenPlace(), 0));
    }
    this.markSelection();
  }

  /** In `order`: that of the selected row, or else of the first marked one, or else -1. */
  chosenPlace() {
    const {selected, isMarked} = this.rows;
    return selected === null && isMarked ? this.order.findIndex(isMarked) : this.order.indexOf(selected ?? -1);
  }

  /** Starts again, with the rows around a place in `order`. @param {number} at */
  rebuild(at) {
    const hadFocus = this.body.contains(document.activeElement);

    this.first = Math.max(at - ROWS_AT_A_TIME, 0);
    this.body.replaceChildren(...this.makeRows(this.first, at + ROWS_AT_A_TIME));
    this.scroller.scrollTop = 0;
    if (hadFocus) this.body.rows[at - this.first]?.focus({preventScroll: true});
  }

  /** Adds rows at an end that is less than a screen away. */
  grow() {
    const {scroller, body, first} = this;
    const {scrollTop, scrollHeight, clientHeight} = scroller;
    const end = first + body.rows.length;

    if (first > 0 && scrollTop < clientHeight) {
      this.first = Math.max(first - ROWS_AT_A_TIME, 0);
      body.prepend(...this.makeRows(this.first, first));
      scroller.scrollTop = scrollTop + scroller.scrollHeight - scrollHeight;
    } else if (end < this.order.length && scrollTop + 2 * clientHeight > scrollHeight) {
      body.append(...this.makeRows(end, end + ROWS_AT_A_TIME));
    } else {
      return;
    }
    this.markRows();
  }

  /** @param {number} from @param {number} to */
  makeRows(from, to) {
    return this.order.slice(from, to).map(index => this.row(index));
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

  /** A hidden table cannot be scrolled, so that waits until it is opened. */
  markSelection() {
    const at = this.chosenPlace();

    if (this.order[at] !== this.revealed && this.scroller.clientHeight) {
      this.revealed = this.order[at];
      if (at >= 0) this.reveal(at);
    }
    this.markRows();
  }

  /** @param {number} at a place in `order` */
  reveal(at) {
    const {scroller} = this;

    if (!this.body.rows[at - this.first]) this.rebuild(at);
    const {offsetTop: top, offsetHeight: height} = this.body.rows[at - this.first];
    const [least, most] = [top + height - scroller.clientHeight, top - this.body.offsetTop];
    const nearest = Math.max(least, Math.min(scroller.scrollTop, most));
    scroller.scrollTop = Math.abs(nearest - scroller.scrollTop) > 2 * height ? (least + most) / 2 : nearest;
  }

  /** Tab reaches one row; the arrows reach the others. */
  markRows() {
    const reached = this.body.rows[this.chosenPlace() - this.first] ?? this.body.rows[0];

    [...this.body.rows].forEach((row, position) => {
      const index = this.order[this.first + position];
      row.ariaSelected = String(index === this.rows.selected);
      row.classList.toggle("marked", this.rows.isMarked?.(index) ?? false);
      row.tabIndex = row === reached ? 0 : -1;
    });
  }

  /** @param {number} step */
  move(step) {
    const at = this.first + [...this.body.rows].findIndex(row => row === document.activeElement);
    const to = Math.max(0, Math.min(at + step, this.order.length - 1));

    this.rows.select(this.order[to], null);
    this.body.rows[to - this.first].focus();
  }

  /** On the chosen row, or else on the first in view. */
  focus() {
    const {body, scroller} = this;
    const row = body.rows[this.chosenPlace() - this.first] ??
      [...body.rows].find(each => each.offsetTop - body.offsetTop >= scroller.scrollTop);
    row?.focus({preventScroll: true});
  }
}
