// The frame around the views: heading, tabs, search, theme, and the panel of details.
"use strict";

/**
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} element
 * @property {() => void} refresh for a new search or theme, and on being opened
 * @property {() => void} focus
 * @property {(isOwn: boolean) => void} markSelection after each change; `isOwn` if it was made in this view
 * @property {() => string} [matchedText]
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
    /** Null without a search. @type {((label: string) => boolean) | null} */
    this.test = null;
    /** Likewise. @type {boolean[] | null} */
    this.matched = null;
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

  /** @param {View[]} views @param {Details} details */
  start(views, details) {
    for (const view of views) {
      Object.assign(view.element, {className: "view", role: "tabpanel", ariaLabel: view.title});
      this.tabs.set(view, make("button", {role: "tab", onclick: () => this.open(view)}, view.title));
    }
    fill(byId("tabs"), [...this.tabs.values()]);
    fill(byId("views"), views.map(view => view.element));
    this.details = details;
    this.listen(views);
    this.open(views[0]);
    this.select(null, null);
  }

  /** @param {View[]} views */
  listen(views) {
    const help = /** @type {HTMLDialogElement} */ (byId("help"));
    const switchTheme = () => this.setTheme(document.documentElement.dataset.theme !== "dark");
    /** @param {number} step */
    const nextTab = step => {
      const view = views[(views.findIndex(each => each === this.view) + step + views.length) % views.length];
      this.open(view);
      this.tabs.get(view)?.focus();
    };
    /** @type {Record<string, () => void>} */
    const keys = {"/": () => this.input.select(), "?": () => help.showModal(), "t": switchTheme};

    views.forEach((view, index) => {
      keys[index + 1] = () => {
        this.open(view);
        view.focus();
      };
    });
    document.onkeydown = event => {
      if (event.target !== this.input && !help.open) onKey(event, keys);
    };
    this.input.oninput = () => this.search();
    this.input.onkeydown = event => onKey(event, {Enter: () => this.view?.focus()});
    byId("tabs").onkeydown = event => onKey(event, {ArrowLeft: () => nextTab(-1), ArrowRight: () => nextTab(1)});
    byId("theme").onclick = switchTheme;
    byId("show-help").onclick = keys["?"];
    DARK_PREFERRED.onchange = event => this.setTheme(event.matches);
  }

  /** @param {boolean} isDark */
  setTheme(isDark) {
    applyTheme(isDark);
    this.view?.refresh();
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
    this.search();
  }

  /** The function stays selected. */
  dropCard() {
    this.select(this.selected, null);
  }

  search() {
    let status;
    try {
      const test = this.test = searchFor(this.input.value);
      this.matched = test && this.functions.map(named => test(named.label));
      status = this.matched && [counted(this.matched.filter(Boolean).length, "function"), this.view?.matchedText?.()]
        .filter(Boolean).join(", ");
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.matched = this.test = null;
      status = "Not a valid regular expression";
    }
    byId("matches").textContent = status;
    this.view?.refresh();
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
      ? [context, ...this.details.ofTrace()] : [close, ...this.details.ofFunction(this.selected, context)]);
    panel.scrollTop = 0;
    if (hadFocus) panel.focus();
    for (const view of this.tabs.keys()) view.markSelection(view === this.cardOwner);
  }

  /** For screen readers, which cannot see a canvas. @param {string[]} lines */
  speak(lines) {
    byId("spoken").textContent = lines.join(". ");
  }
}

const DARK_PREFERRED = matchMedia("(prefers-color-scheme: dark)");

/** @param {boolean} isDark */
function applyTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
}
