// The part of the address after "#" holds what is in view, as in #view=timeline&function=parse&from=0&to=900.
// Anyone may have written it, so a value is only ever looked up among the page's own, or used as a search.
"use strict";

/** What is false, empty or missing is left out. @typedef {Record<string, string | number | false | undefined>} State */

/** Browsers refuse a page that changes its address more than about ten times a second. */
const ADDRESS_PAUSE_MS = 200;

/** A title as the address has it. @param {{title: string}} titled */
function addressName({title}) {
  return title.toLowerCase().replaceAll(" ", "-");
}

/** @param {State} state */
function addressText(state) {
  return String(new URLSearchParams(Object.entries(state)
    .flatMap(([key, value]) => value || value === 0 ? [[key, String(value)]] : [])));
}

class Address {
  /** @param {string} text */
  constructor(text) {
    this.values = new URLSearchParams(text);
    /** The keys whose values mean nothing in this page. @type {string[]} */
    this.unknown = [];
  }

  /** @template T @param {string} key @param {(text: string) => T | undefined} find */
  lookUp(key, find) {
    const text = this.values.get(key);
    const found = text ? find(text) : undefined;
    if (text && found === undefined) this.unknown.push(key);
    return found;
  }

  /** @param {string} key */
  text(key) {
    return this.values.get(key) ?? "";
  }

  /** A whole number. @param {string} key */
  number(key, limit = Infinity) {
    return this.lookUp(key, text => /^\d{1,20}$/.test(text) && Number(text) < limit ? Number(text) : undefined);
  }

  /** @template {{title: string}} T @param {string} key @param {T[]} items */
  titled(key, items) {
    return this.lookUp(key, text => items.find(item => addressName(item) === text));
  }

  /** The index that `labelState` stands for. @param {string} key @param {Named[]} items */
  labelled(key, items) {
    return this.lookUp(key, label => withLabel(items, label)[this.number(`${key}-number`) ?? 0]);
  }
}

/** @param {Named[]} items @param {string} label */
function withLabel(items, label) {
  return [...items.keys()].filter(index => items[index].label === label);
}

/**
 * Unlike an index, a label means the same after the next export. Long ones were cut, so they may be equal.
 * @param {string} key @param {Named[]} items @param {number | null} index @returns {State}
 */
function labelState(key, items, index) {
  return index === null ? {}
    : {[key]: items[index].label, [`${key}-number`]: withLabel(items, items[index].label).indexOf(index) || false};
}

/** Events of one kind that follow each other are one step for Back. Null for a step of its own. @param {Event} event */
function gestureOf(event) {
  if (event.target === byId("search") && (event.type === "input" || (event instanceof KeyboardEvent && event.key !== "Enter")))
    return "typing";
  const isMove = event instanceof KeyboardEvent && (event.repeat || /^(Arrow.*|Page.*|[wasdmn+[\]-])$/i.test(event.key));
  return isMove || event.type === "wheel" ? "moving" : null;
}

/** Keeps the browser's address and history in step with the page. */
class AddressHistory {
  /** @param {() => State} state @param {(address: Address) => void} restore */
  constructor(state, restore) {
    this.state = state;
    this.restore = restore;
    /** The address of the page's state. While `timer` runs, the browser has an earlier one. */
    this.text = "";
    this.timer = 0;
    /** That of the latest step. @type {string | null} */
    this.gesture = null;
    /** The event whose effect is not in `text` yet. @type {Event | null} */
    this.event = null;
    for (const type of ["click", "dblclick", "pointerup", "keydown", "input", "wheel"])
      addEventListener(type, event => this.follow(event), {capture: true, passive: true});
    // As on a click into the address bar.
    addEventListener("blur", () => this.flush());
    addEventListener("popstate", () => this.read());
  }

  /** An event's effect is known once its handlers have run. The next event may come before the timer.
   * @param {Event | null} event */
  follow(event) {
    if (this.event) this.update(gestureOf(this.event));
    this.event = event;
    if (event) setTimeout(() => this.follow(null));
  }

  read() {
    const address = new Address(location.hash.slice(1));

    clearTimeout(this.timer);
    this.timer = 0;
    this.gesture = this.event = null;
    this.restore(address);
    this.text = addressText(this.state());
    this.report(address.unknown);
  }

  /** @param {string[]} keys */
  report(keys) {
    byId("unknown").hidden = !keys.length;
    byId("unknown").textContent = `Part of the address is not in this page, and was ignored: ${keys.join(", ")}.`;
  }

  /** @param {string | null} gesture */
  update(gesture) {
    const text = addressText(this.state());

    if (gesture && gesture === this.gesture) {
      if (text !== this.text) this.timer ||= setTimeout(() => this.flush(), ADDRESS_PAUSE_MS);
      this.text = text;
      return;
    }
    this.flush();
    if (text === this.text) return;
    this.text = text;
    this.gesture = gesture;
    this.report([]);
    history.pushState(null, "", new URL(`#${text}`, location.href));
  }

  flush() {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = 0;
    history.replaceState(null, "", new URL(`#${this.text}`, location.href));
  }
}
