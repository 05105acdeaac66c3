// The frame around the views: heading, tabs, search box, keys, and the panel of details.
"use strict";

/**
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} element
 * @property {() => void} refresh for a new search or theme, and on being opened
 * @property {() => void} focus
 * @property {(isOwn: boolean) => void} markSelection after each change; `isOwn` if it was made in this view
 * @property {() => State} state its part of the address
 * @property {(address: Address) => void} restore once it is open, and the address's function is selected
 * @property {Keys} [keys] they work wherever the focus is
 * @property {string[]} [labels] to search besides those of the functions
 * @property {() => string} [matchedText]
 * @property {(step: number) => void} [nextMatch]
 */

/**
 * @typedef {object} Details
 * @property {(index: number, context: Child) => Child[]} ofFunction
 * @property {() => Child[]} ofTrace
 */

class Shell {
  /** @param {PageData} data @param {Named[]} functions */
  constructor(data, functions) {
    this.functions = functions;
    /** @type {Map<View, HTMLButtonElement>} */
    this.tabs = new Map();
    /** @type {View | null} */
    this.view = null;
    /** @type {Details | null} */
    this.details = null;
    /** @type {number | null} */
    this.selected = null;
    /** The view that the card in the panel is true of. @type {View | null} */
    this.cardOwner = null;
    /** @type {Found} */
    this.found = {};
    /** For each function; null without a search. @type {boolean[] | null} */
    this.matched = null;
    this.isSearching = false;
    /** What Enter asked for while the search was running. @type {(() => void) | null} */
    this.afterSearch = null;
    this.input = /** @type {HTMLInputElement} */ (byId("search"));

    document.title = `${data.title} · ftr`;
    byId("title").textContent = byId("title").title = data.title;
    byId("subtitle").textContent = data.subtitle;
    fill(byId("figures"), tiles(data.figures));
    fill(byId("banners"), [
      ...data.warnings.map(text => make("p", {className: "banner", role: "alert"}, text)),
      ...data.notes.map(text => make("p", {className: "remark", role: "note"}, sentence(text))),
    ]);
  }

  /** @param {View[]} views @param {Details} details @param {() => void} onChange for one that no event caused */
  start(views, details, onChange) {
    for (const view of views) {
      Object.assign(view.element, {className: "view", role: "tabpanel", ariaLabel: view.title});
      this.tabs.set(view, make("button", {role: "tab", onclick: () => this.enter(view)}, view.title));
    }
    fill(byId("tabs"), [...this.tabs.values()]);
    fill(byId("views"), views.map(view => view.element));
    this.details = details;
    this.listen(views);
    this.listenToSearch(onChange);
  }

  /** @param {View[]} views */
  listen(views) {
    const help = /** @type {HTMLDialogElement} */ (byId("help"));
    /** @param {() => void} change */
    const themed = change => () => {
      change();
      this.view?.refresh();
    };
    /** @param {number} step */
    const nextTab = step => {
      const view = views[(views.findIndex(each => each === this.view) + step + views.length) % views.length];
      this.open(view);
      this.tabs.get(view)?.focus();
    };
    /** @type {Record<string, () => void>} */
    const keys = {"/": () => this.input.select(), "?": () => help.showModal(), "t": themed(switchTheme)};

    views.forEach((view, index) => { keys[index + 1] = () => this.enter(view); });
    document.onkeydown = event => {
      const target = /** @type {Element} */ (event.target);
      // Enter presses a button, and the arrows scroll the panel.
      const isNative = event.key === "Enter" ? target.closest("button") : /^Arrow/.test(event.key) && target.closest("aside");
      if (target !== this.input && !help.open) onKey(event, isNative ? keys : {...this.view?.keys, ...keys});
    };
    byId("views").onclick = event => {
      const button = /** @type {Element} */ (event.target).closest(".tools button");
      // A button keeps the focus only if the keyboard pressed it, and can press it again.
      if (button && (event.detail || button.matches(":disabled"))) this.view?.focus();
    };
    byId("tabs").onkeydown = event => onKey(event, {ArrowLeft: () => nextTab(-1), ArrowRight: () => nextTab(1)});
    byId("theme").onclick = event => {
      keys.t();
      if (event.detail) this.view?.focus();
    };
    byId("show-help").onclick = keys["?"];
    DARK_PREFERRED.onchange = themed(applyTheme);
  }

  /** @param {() => void} onChange */
  listenToSearch(onChange) {
    /** @param {number} step */
    const accept = step => {
      if (this.isSearching) {
        this.afterSearch = () => {
          accept(step);
          onChange();
        };
      } else if (this.matched && this.view?.nextMatch) {
        this.view.nextMatch(step);
      } else if (this.matched || !this.found.remark) {
        this.view?.focus();
      }
    };

    this.input.oninput = () => this.search();
    this.input.onkeydown = event => onKey(event, {Enter: accept, ArrowDown: () => this.view?.focus()});
  }

  /** What holds in every view and subject. @returns {State} */
  sharedState() {
    return {...labelState("function", this.functions, this.selected), search: this.input.value};
  }

  /** @returns {State} */
  state() {
    return {view: this.view ? addressName(this.view) : "", ...this.sharedState(), ...this.view?.state()};
  }

  /** @param {Address} address */
  restore(address) {
    const views = [...this.tabs.keys()];
    const view = address.titled("view", views) ?? views[0];
    const hadFocus = byId("views").contains(document.activeElement);

    this.input.value = address.text("search");
    this.open(view);
    this.search();
    this.select(address.labelled("function", this.functions) ?? null, null);
    view.restore(address);
    if (hadFocus) view.focus();
  }

  /** @param {View} view */
  enter(view) {
    this.open(view);
    view.focus();
  }

  /** @param {View} view */
  open(view) {
    this.view = view;
    byId("tooltip").hidden = true;
    for (const [each, tab] of this.tabs) {
      each.element.hidden = each !== view;
      tab.ariaSelected = String(each === view);
      tab.tabIndex = each === view ? 0 : -1;
    }
    if (this.cardOwner && this.cardOwner !== view) this.dropCard();
    view.refresh();
    this.showStatus();
  }

  /** The function stays selected. */
  dropCard() {
    this.select(this.selected, null);
  }

  search() {
    const labels = [this.functions.map(named => named.label), ...[...this.tabs.keys()].map(view => view.labels ?? [])].flat();

    this.isSearching = true;
    this.afterSearch = null;
    SEARCHER.find(this.input.value, labels, found => {
      this.isSearching = false;
      this.found = found;
      this.matched = found.labels ? this.functions.map(named => Boolean(found.labels?.has(named.label))) : null;
      this.view?.refresh();
      this.showStatus();
      this.afterSearch?.();
    });
    if (this.isSearching) this.showStatus();
  }

  showStatus() {
    const {matched, isSearching, found: {remark}} = this;
    const status = byId("matches");
    const counts = matched && [counted(matched.filter(Boolean).length, "function"), this.view?.matchedText?.()]
      .filter(Boolean).join(", ");
    const text = isSearching ? "Searching…" : [remark, counts].filter(Boolean).join(": ");

    // A screen reader would read the same text out again.
    if (status.textContent !== text) status.textContent = text;
    status.ariaBusy = String(isSearching);
    status.className = remark && !matched && !isSearching ? "failed" : "";
  }

  /** @param {number} index */
  named(index) {
    return this.functions[index] ?? OTHER_FUNCTIONS;
  }

  /** @param {number} index */
  matches(index) {
    return this.matched?.[index] === true;
  }

  /** @param {number} index */
  isDimmed(index) {
    return this.matched !== null && !this.matches(index);
  }

  /** @param {number | null} index of a function @param {Child} context a card for what was clicked on in the open view */
  select(index, context) {
    const panel = byId("details");
    const hadFocus = panel.contains(document.activeElement);
    const close = make("button", {onclick: () => this.select(null, null), ariaLabel: "Back to the summary"}, "✕");

    this.selected = index !== null && index < this.functions.length ? index : null;
    this.cardOwner = context ? this.view : null;
    if (!this.details) return;
    fill(panel, this.selected === null
      ? [context && close, context, ...this.details.ofTrace()] : [close, ...this.details.ofFunction(this.selected, context)]);
    // Only on a phone can the page scroll.
    if (document.body.classList.toggle("has-selection", this.selected !== null || Boolean(context)))
      scrollBy(0, byId("tabs").getBoundingClientRect().top);
    panel.scrollTop = 0;
    if (hadFocus) panel.focus({preventScroll: true});
    for (const view of this.tabs.keys()) view.markSelection(view === this.cardOwner);
    this.showStatus();
  }

  /** For screen readers, which cannot see a canvas. @param {string[]} lines */
  speak(lines) {
    byId("spoken").textContent = lines.join(". ");
  }
}
