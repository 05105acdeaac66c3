// The flame graph: a call tree with the root on top, and boxes as wide as their time.
"use strict";

/**
 * One way to draw a tree.
 * @typedef {object} FlameMode
 * @property {string} title
 * @property {TreeData} tree
 * @property {NumberList} widths
 * @property {NumberList | null} own the part of each width that is in no callee, if that is known
 * @property {string} note
 * @property {(node: number) => [string, string][]} facts
 * @property {() => string} matchedText the share of the functions that the search finds
 * @property {(node: number) => number} [change] for its colour, from -1 to 1
 */

/** Places the nodes of a tree. A node's descendants are the nodes from it up to its `ends`. */
class FlameLayout {
  /** @param {FlameMode} mode */
  constructor({tree, widths}) {
    const {depth} = tree;
    const count = depth.length;
    const path = [0];

    this.tree = tree;
    /** @type {Uint32Array | null} */
    this.ids = null;
    this.parents = new Uint32Array(count);
    this.ends = new Uint32Array(count).fill(count);
    this.lefts = new Float64Array(count);
    this.filled = new Float64Array(count);
    for (let node = 1; node < count; node++) {
      for (const ended of path.splice(depth[node])) this.ends[ended] = node;
      const parent = this.parents[node] = path[path.length - 1];
      this.lefts[node] = this.lefts[parent] + this.filled[parent];
      this.filled[parent] += widths[node];
      path.push(node);
    }
  }

  /** @param {number} node */
  children(node) {
    const found = [];
    for (let child = node + 1; child < this.ends[node]; child = this.ends[child]) found.push(child);
    return found;
  }

  /** A number for each node that depends on the names on its path, so that it holds after the next export.
   * @param {Named[]} functions */
  pathIds(functions) {
    if (this.ids) return this.ids;
    const hashes = functions.map(named => textHash(named.label));
    const ids = this.ids = new Uint32Array(this.parents.length);
    const taken = new Set([0]);

    for (let node = 1; node < ids.length; node++) {
      ids[node] = Math.imul(ids[this.parents[node]] + 1, 0x9e3779b1) ^ (hashes[this.tree.function[node]] ?? 0);
      while (taken.has(ids[node])) ids[node]++;
      taken.add(ids[node]);
    }
    return ids;
  }
}

/** @implements {View} */
class FlameView {
  /** @param {Shell} shell @param {FlameMode[]} modes */
  constructor(shell, modes) {
    this.title = "Flame graph";
    this.shell = shell;
    this.modes = modes;
    this.mode = modes[0];
    this.layout = new FlameLayout(this.mode);
    this.zoomed = 0;
    this.selected = 0;
    /** The function that was last scrolled to. @type {number | null} */
    this.revealed = null;
    this.surface = new Surface("Flame graph. Arrow keys select, Enter zooms.", () => this.paint());
    this.reset = make("button", {onclick: () => this.zoom(0), disabled: true}, "Reset zoom");
    this.legend = make("div", {className: "legend"});
    this.note = make("p", {className: "note"}, this.mode.note);
    this.choice = choice(modes.map(mode => mode.title), index => this.setMode(modes[index]));
    this.element = make("div", {},
      make("div", {className: "tools"}, this.choice, this.reset, this.legend), this.surface.element, this.note);
    /** @type {Keys} */
    this.keys = {
      ArrowUp: () => this.move(this.layout.parents[this.selected]),
      ArrowDown: () => this.move(this.visibleChildren(this.selected)[0]),
      ArrowLeft: () => this.moveAlong(-1),
      ArrowRight: () => this.moveAlong(1),
      Enter: () => this.zoom(this.selected),
      Escape: () => this.zoom(0),
    };
    this.listen(this.surface.element);
  }

  /** @param {HTMLElement} element */
  listen(element) {
    element.onpointermove = event => {
      const node = this.nodeAt(event);
      element.style.cursor = node === null ? "" : "pointer";
      showTooltip(event, node === null ? null : this.describe(node));
    };
    element.onclick = event => this.select(this.nodeAt(event) ?? 0);
    element.ondblclick = event => this.zoom(this.nodeAt(event) ?? 0);
  }

  /** @returns {State} */
  state() {
    /** @param {number} node */
    const id = node => node > 0 && this.layout.pathIds(this.shell.functions)[node].toString(36);
    return {mode: this.mode !== this.modes[0] && addressName(this.mode), path: id(this.selected), zoom: id(this.zoomed)};
  }

  /** @param {Address} address */
  restore(address) {
    const mode = address.titled("mode", this.modes) ?? this.modes[0];
    /** @param {string} text */
    const find = text => {
      const node = this.layout.pathIds(this.shell.functions).indexOf(parseInt(text, 36));
      return node > 0 && mode.widths[node] > 0 ? node : undefined;
    };

    if (mode !== this.mode) this.setMode(mode);
    this.zoom(address.lookUp("zoom", find) ?? 0);
    const node = address.lookUp("path", find);
    if (node) this.select(node);
    this.revealed = null;
  }

  /** @param {FlameMode} mode */
  setMode(mode) {
    this.mode = mode;
    this.layout = new FlameLayout(mode);
    this.note.textContent = mode.note;
    this.revealed = null;
    pressChoice(this.choice, this.modes.indexOf(mode));
    this.shell.dropCard();
    this.zoom(0);
    this.refresh();
  }

  focus() {
    this.surface.element.focus({preventScroll: true});
  }

  refresh() {
    const palette = this.surface.palette = new Palette();
    const kinds = this.shell.functions.map(named => named.kind);

    if (this.mode.change) palette.ink = palette.text;
    fill(this.legend, this.mode.change
      ? [legendItem(palette.changeColor(1), "more self time"), legendItem(palette.changeColor(-1), "less self time")]
      : palette.legend(this.mode.own && this.mode.tree.left_out ? [...kinds, "merged"] : kinds));
    this.surface.redraw();
  }

  matchedText() {
    return this.mode.matchedText();
  }

  /** @param {boolean} isOwn */
  markSelection(isOwn) {
    if (isOwn) this.revealed = this.shell.selected;
    else this.selected = 0;
    this.surface.redraw();
  }

  /** @param {number} node */
  label(node) {
    return node ? labelOf(this.shell.named(this.mode.tree.function[node])) : "all threads";
  }

  /** @param {number} node */
  describe(node) {
    return [this.label(node), ...this.mode.facts(node).map(fact => fact.join(": "))];
  }

  /** @param {number} node */
  select(node) {
    this.selected = node;
    this.shell.select(node ? this.mode.tree.function[node] : null,
      node > 0 && card("On this path", factList(this.mode.facts(node))));
    this.shell.speak(this.describe(node));
  }

  /** @param {number} node */
  visibleChildren(node) {
    return this.layout.children(node).filter(child => this.mode.widths[child] > 0);
  }

  /** @param {number} step */
  moveAlong(step) {
    const siblings = this.selected ? this.visibleChildren(this.layout.parents[this.selected]) : [];
    this.move(siblings[siblings.indexOf(this.selected) + step]);
  }

  /** @param {number | undefined} node */
  move(node) {
    if (node === undefined) return;
    this.select(node);
    if (node < this.zoomed || node >= this.layout.ends[this.zoomed]) this.zoom(node);
    this.surface.reveal(this.mode.tree.depth[node] * ROW_HEIGHT);
  }

  /** @param {number} node */
  zoom(node) {
    this.zoomed = node;
    this.reset.disabled = !node;
    this.surface.redraw();
  }

  /** Visits the boxes that are wide enough to see. @param {(node: number, left: number, right: number) => void} visit */
  eachBox(visit) {
    const {lefts, ends} = this.layout;
    const {widths} = this.mode;
    const scale = this.surface.width / (widths[this.zoomed] || 1);

    for (let node = 0; node < ends[this.zoomed];) {
      const left = (lefts[node] - lefts[this.zoomed]) * scale;
      const isShown = node <= this.zoomed ? ends[node] > this.zoomed : widths[node] * scale >= 0.4;
      if (isShown) visit(node, left, left + widths[node] * scale);
      node = isShown ? node + 1 : ends[node];
    }
  }

  /** @param {MouseEvent} event @returns {number | null} */
  nodeAt(event) {
    const {x, y} = this.surface.point(event);
    const depth = Math.floor((y + this.surface.top) / ROW_HEIGHT);
    let found = null;

    this.eachBox((node, left, right) => {
      if (this.mode.tree.depth[node] === depth && x >= left && x < Math.max(right, left + 1)) found = node;
    });
    return found;
  }

  /** @param {number} node */
  color(node) {
    const {palette} = this.surface;
    const named = this.shell.named(this.mode.tree.function[node]);
    if (this.mode.change) return palette.changeColor(this.mode.change(node));
    return node ? palette.color(named.kind, named) : palette.color("merged");
  }

  paint() {
    const {surface, mode: {tree, widths, own}} = this;
    const {top, height} = surface;
    let deepest = 0;

    this.eachBox((node, left, right) => {
      const y = tree.depth[node] * ROW_HEIGHT - top;
      deepest = Math.max(deepest, tree.depth[node]);
      if (y < -2 * ROW_HEIGHT || y > height) return;
      surface.box(left, right, y, this.color(node), this.label(node),
        node < this.zoomed || (node > 0 && this.shell.isDimmed(tree.function[node])));
      if (own && node >= this.zoomed) {
        const scale = (right - left) / widths[node];
        const from = left + this.layout.filled[node] * scale;
        const to = right - own[node] * scale;
        if (to - from >= 1) surface.box(from, to, y + ROW_HEIGHT, surface.palette.color("merged"), "merged paths", false);
      }
    });
    const marked = this.paintMarks();
    deepest = marked.reduce((depth, node) => Math.max(depth, tree.depth[node]), deepest);
    surface.setContentHeight(Math.max((deepest + 2) * ROW_HEIGHT, height));
    if (this.revealed !== this.shell.selected && marked.length) this.reveal(marked);
    this.revealed = this.shell.selected;
  }

  /** Marks each box of the selected function, even one that is too thin to be drawn. Returns their nodes. */
  paintMarks() {
    const {surface, zoomed, layout: {lefts, ends}, mode: {tree, widths}} = this;
    const scale = surface.width / (widths[zoomed] || 1);
    const nodes = [];

    for (let node = 1; node < ends[zoomed]; node++) {
      if (ends[node] <= zoomed || !widths[node] || (tree.function[node] !== this.shell.selected && node !== this.selected))
        continue;
      const left = (lefts[node] - lefts[zoomed]) * scale;
      surface[node === this.selected ? "outline" : "mark"](
        left, left + widths[node] * scale, tree.depth[node] * ROW_HEIGHT - surface.top);
      nodes.push(node);
    }
    return nodes;
  }

  /** Scrolls to the selected one of the nodes, or else to the widest. @param {number[]} nodes */
  reveal(nodes) {
    const {tree, widths} = this.mode;
    const node = this.selected || nodes.reduce((widest, each) => widths[each] > widths[widest] ? each : widest);
    this.surface.reveal(tree.depth[node] * ROW_HEIGHT);
  }
}

/**
 * The time in the functions that the search finds, and in their callees. Nested matches count once.
 * @param {Shell} shell
 * @param {TreeData} tree a top-down one
 * @param {NumberList} times
 */
function matchedTime(shell, tree, times) {
  let sum = 0;

  for (let node = 1, outermost = Infinity; node < times.length; node++) {
    if (tree.depth[node] > outermost) continue;
    outermost = shell.matches(tree.function[node]) ? tree.depth[node] : Infinity;
    if (outermost < Infinity) sum += times[node];
  }
  return sum;
}

/** @param {TreeData} tree */
function lacksPaths(tree) {
  return Boolean(tree.left_out || tree.doubt);
}

/** @param {TreeData} tree */
function mergedPathsText(tree) {
  if (tree.doubt)
    return ` There are too many paths to count them all: each may lack up to ${briefTimeText(tree.doubt)}, with its calls.`;
  return tree.left_out ? ` ${counted(tree.left_out, "path")} of up to ${briefTimeText(tree.least)} each are merged.` : "";
}
