// The parts that views are built of. Strings only ever become text nodes, never markup.
"use strict";

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
function fill(element, children) {
  element.replaceChildren(...children.flatMap(child => child ? [child] : []));
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text */
function soft(text) {
  return make("span", {className: "soft"}, text);
}

/**
 * Sets the length of an element's bar.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {number} share
 */
function withShare(element, share) {
  element.style.setProperty("--share", `${100 * Math.min(share || 0, 1)}%`);
  return element;
}

/** A qualified name that is too long loses its scope first. @param {string} label */
function nameElement(label) {
  const length = scopeLength(label);
  return length
    ? make("span", {className: "name qualified"},
      make("span", {className: "soft"}, make("bdi", {dir: "ltr"}, label.slice(0, length))),
      make("span", {}, label.slice(length)))
    : make("span", {className: "name"}, label);
}

/** @param {[string, string][]} facts */
function factList(facts) {
  return make("dl", {className: "facts"},
    ...facts.flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]));
}

/** @param {[string, string][]} facts */
function tiles(facts) {
  return facts.map(([name, text]) => make("div", {}, make("dt", {}, name), make("dd", {}, typeset(text))));
}

/** @param {string} title @param {...Child} children */
function card(title, ...children) {
  return make("div", {className: "card"}, title && make("h3", {}, title), ...children);
}

/**
 * @typedef {object} Link
 * @property {string} label
 * @property {string} remark
 * @property {string} figure
 * @property {number} share
 * @property {(() => void) | null} follow
 */

/** A titled list of buttons; a long one unfolds. @param {string} title @param {Link[]} links */
function linkList(title, links, shown = 8) {
  const list = make("div", {className: "links"});
  /** @param {Link} link */
  const button = link => withShare(
    make("button", {title: link.label, onclick: link.follow, disabled: !link.follow},
      nameElement(link.label), soft(link.remark),
      make("span", {className: "figure"}, link.figure)), link.share);
  const more = make("button", {className: "soft"}, `${countText(links.length - shown)} more…`);

  more.onclick = () => {
    const rest = links.slice(shown).map(button);
    more.replaceWith(...rest);
    rest[0].focus();
  };
  fill(list, [...links.slice(0, shown).map(button), links.length > shown && withShare(more, 0)]);
  return links.length > 0 && make("section", {ariaLabel: title}, make("h3", {}, title), list);
}

/** Buttons of which one is pressed. @param {string[]} titles @param {(index: number) => void} choose */
function choice(titles, choose) {
  return make("div", {className: "choice"},
    ...titles.map((title, index) => make("button", {ariaPressed: String(index === 0), onclick: () => choose(index)}, title)));
}

/** @param {HTMLElement} buttons of a choice @param {number} index */
function pressChoice(buttons, index) {
  [...buttons.children].forEach((button, other) => { button.ariaPressed = String(other === index); });
}

/** A command with a button that copies it. @param {string} text */
function command(text) {
  const code = make("code", {}, text);
  const button = make("button", {ariaLive: "polite", onblur: () => { button.textContent = "Copy"; }}, "Copy");

  button.onclick = () => {
    getSelection()?.selectAllChildren(code);
    // A page that is served over plain HTTP has no navigator.clipboard.
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  return make("div", {className: "command"}, code, button);
}

/** @param {Named} named */
function badges(named) {
  return [named.kind !== "function" && KIND_TITLES[named.kind], named.muted && "muted"]
    .map(text => text && make("span", {className: "badge"}, text));
}

/** @param {Named} named */
function labelOf(named) {
  return named.muted ? `${named.label} (muted)` : named.label;
}

/** @param {Named} named */
function functionHeading(named) {
  return [
    make("h2", {}, named.label, ...badges(named)),
    make("p", {className: "soft"}, [named.source, named.module].filter(Boolean).join(" · ")),
    named.muted && make("p", {},
      "It was muted while recording. Its later calls are not in the trace, and their time is in its callers' self time."),
  ];
}

/** @param {MouseEvent} event @param {string[] | null} lines */
function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  fill(tooltip, lines.map(line => make("div", {}, line)));
  tooltip.style.left = "0";
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  const below = event.clientY + 18;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 8))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : event.clientY - height - 8}px`;
}

/** The action of each key. `step` is -1 with Shift, and otherwise 1. @typedef {Record<string, (step: number) => void>} Keys */

/** @param {KeyboardEvent} event @param {Keys} actions */
function onKey(event, actions) {
  const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action(event.shiftKey ? -1 : 1);
}
