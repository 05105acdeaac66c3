// A profile's lines: a table of them all, above the listing of one function.
"use strict";

/** @implements {View} */
class LinesView {
  /** @param {Shell} shell @param {LinesData} data @param {ReportFunction[]} functions */
  constructor(shell, data, functions) {
    const {rows} = data;
    const columns = timeColumns(rows, data.on_cpu_ns);

    this.title = "Lines";
    this.shell = shell;
    this.data = data;
    this.functions = functions;
    this.labels = rows.map(row => row.label);
    /** The row that is being selected. @type {number | null} */
    this.picked = null;
    /** The line that was asked for. @type {{file?: string, line?: number}} */
    this.shown = {};
    /** @type {Rows} */
    this.rows = {
      functions: rows,
      selected: null,
      isDimmed: index => shell.found.labels?.has(rows[index].label) === false,
      isMarked: index => this.selectedListings().some(listing => rows[index].listings.includes(listing)),
      select: index => this.selectRow(index),
    };
    this.table = new TableView(this.rows, [...columns, errorColumn(rows)], columns[1], data.note, "Line");
    /** The row of a listing to scroll to, once it can be seen. @type {HTMLElement | null} */
    this.target = null;
    this.source = make("div", {className: "scroller source", tabIndex: 0, role: "region", ariaLabel: "Source"});
    this.element = this.table.element;
    this.table.scroller.after(this.source);
  }

  selectedListings() {
    return this.functions[this.shell.selected ?? -1]?.listings ?? [];
  }

  /** @param {number} index of a row of the table */
  selectRow(index) {
    const {listings} = this.data.rows[index];
    const owner = this.functions.findIndex(named => named.listings?.some(listing => listings.includes(listing)));

    this.picked = index;
    this.shell.select(owner < 0 ? null : owner, null);
  }

  /** @returns {State} */
  state() {
    const {selected} = this.rows;
    return {...this.table.state(), ...selected === null ? this.shown : labelState("row", this.data.rows, selected)};
  }

  /** @param {Address} address */
  restore(address) {
    const row = address.labelled("row", this.data.rows);

    this.table.restore(address);
    if (row === undefined) this.show(this.selectedListings(), address.text("file"), address.number("line"));
    else this.selectRow(row);
  }

  /** Marks that line, or else the hottest. @param {number[]} numbers @param {string} [file] @param {number} [line] */
  show(numbers, file, line) {
    const listings = numbers.map(number => this.data.listings[number]);
    const most = listings.flatMap(listing => listing.rows).reduce((ns, [, total]) => Math.max(ns, total), 0);
    /** @param {number} ns */
    const time = ns => withShare(make("td", {className: "share"}, ns ? `~${timeText(ns)}` : ""), ns / most);
    /** @param {Listing} listing @param {SourceRow} row @param {number} at */
    const rowElement = (listing, [number, total, self, text], at) => {
      const element = make("tr", {className: at && listing.rows[at - 1][0] + 1 < number ? "after-gap" : ""},
        time(total), time(self), make("td", {className: "soft"}, String(number)), make("td", {}, text));
      if (line ? number === line && listing.file === file : total === most) this.target ??= element;
      return element;
    };

    this.target = null;
    this.shown = {file, line};
    fill(this.source, listings.length ? listings.flatMap(listing => [
      make("h2", {}, listing.name, soft(` in ${listing.file}`)),
      listing.warning && make("p", {className: "banner"}, `Warning: ${listing.warning}`),
      make("table", {},
        make("thead", {}, make("tr", {}, ...["Total", "Self", "Line", ""].map(title => make("th", {scope: "col"}, title)))),
        make("tbody", {}, ...listing.rows.map((row, at) => rowElement(listing, row, at)))),
    ]) : [make("p", {className: "empty"}, this.shell.selected === null && this.rows.selected === null
      ? "Select a line or a function to see its listing." : "This function has no listing.")]);
    this.reveal();
  }

  reveal() {
    const {target, source} = this;

    if (!target) return;
    target.classList.add("chosen");
    // scrollIntoView would scroll a narrow window's whole page too.
    source.scrollBy(-source.scrollLeft,
      target.getBoundingClientRect().top - source.getBoundingClientRect().top - source.clientHeight / 2);
  }

  /** For the side panel. @param {ReportFunction} named @returns {Link[]} */
  linksOf({listings = [], numbers}) {
    return listings.map(number => this.data.listings[number])
      .flatMap(({file, rows}) => rows.filter(([, total]) => total).map(([line, total]) => ({file, line, total})))
      .sort((a, b) => b.total - a.total)
      .map(({file, line, total}) => ({
        label: `${file.slice(file.lastIndexOf("/") + 1)}:${line}`,
        remark: "",
        figure: `~${briefTimeText(total)}`,
        share: total / numbers.total_ns,
        follow: () => {
          this.shell.open(this);
          this.markSelection();
          this.show(listings, file, line);
        },
      }));
  }

  markSelection() {
    const row = this.data.rows[this.picked ?? -1];

    this.rows.selected = this.picked;
    this.picked = null;
    this.table.markSelection();
    this.show(row?.listings ?? this.selectedListings(), row?.file, row?.line);
  }

  refresh() {
    this.table.refresh();
    this.reveal();
  }

  matchedText() {
    return counted(this.table.rowsInSearch().length, "line");
  }

  focus() {
    this.table.focus();
  }
}
