// A canvas that scrolls, and the colours and boxes that the flame graph and the timeline share.
"use strict";

const ROW_HEIGHT = 18;

/** Hue, its spread over the functions, and saturation. @type {Record<string, number[]>} */
const KIND_COLORS = {
  function: [10, 38, 82],
  sampled: [24, 22, 46],
  library: [158, 24, 46],
  span: [88, 24, 48],
  kernel: [250, 24, 58],
  schedule: [212, 0, 52],
  asleep: [212, 0, 52],
  preempted: [338, 0, 62],
  merged: [225, 0, 8],
  contention: [355, 0, 95],
  idle: [195, 0, 28],
  hold: [290, 0, 62],
  wake: [140, 0, 70],
};

/** The entry of KIND_COLORS for a kind. @param {string} kind */
function colorGroup(kind) {
  return kind in KIND_COLORS ? kind : "kernel";
}

class Palette {
  constructor() {
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    const variable = name => style.getPropertyValue(`--${name}`);

    this.isDark = document.documentElement.dataset.theme === "dark";
    this.page = variable("page");
    this.panel = variable("panel");
    this.raised = variable("raised");
    this.line = variable("line");
    this.text = variable("text");
    this.soft = variable("soft");
    this.accent = variable("accent");
    this.marked = variable("marked");
    this.slower = variable("slower");
    this.sans = variable("sans");
    this.mono = variable("mono");
    this.ink = "#1a120c";
    /** @type {Map<Named, number>} */
    this.hashes = new Map();
  }

  /** A name has the same colour in every trace. @param {string} kind @param {Named} [named] */
  color(kind, named) {
    const [hue, spread, saturation] = KIND_COLORS[colorGroup(kind)];
    const hash = named && spread ? this.hash(named) : 0x8080;
    const shade = (hash >> 8 & 255) / 255;
    const paler = kind === "sampled" ? 13 : 0;
    const lightness = kind === "merged" ? (this.isDark ? 52 : 83) : (this.isDark ? 57 : 68) + 10 * shade + paler;
    return `hsl(${hue + spread * (hash & 255) / 255} ${this.isDark ? saturation * 0.82 : saturation}% ${lightness}%)`;
  }

  /** @param {Named} named */
  hash(named) {
    let hash = this.hashes.get(named);
    if (hash === undefined) this.hashes.set(named, hash = textHash(named.label));
    return hash;
  }

  /** @param {number} change from -1, the fastest, to 1 */
  changeColor(change) {
    const strength = Math.abs(change);
    return `hsl(${change > 0 ? 2 : 212} ${strength * (this.isDark ? 68 : 88)}% ${
      this.isDark ? 24 + 21 * strength : 89 - 23 * strength}%)`;
  }

  /** @param {Iterable<string>} kinds */
  legend(kinds) {
    const groups = new Set([...kinds].map(colorGroup));
    return Object.keys(KIND_COLORS).filter(group => groups.has(group))
      .map(group => legendItem(this.color(group), KIND_TITLES[group]));
  }
}

/** @param {string} color @param {string} title */
function legendItem(color, title) {
  const swatch = make("i");
  swatch.style.background = color;
  return make("span", {}, swatch, title);
}

class Surface {
  /** @param {string} description @param {() => void} paint */
  constructor(description, paint) {
    this.canvas = make("canvas");
    this.content = make("div", {}, this.canvas);
    this.element = make("div",
      {className: "scroller surface", tabIndex: 0, role: "application", ariaLabel: description}, this.content);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.palette = new Palette();
    this.paint = paint;
    this.isWaiting = false;
    this.letterWidth = 7;
    this.element.onscroll = () => this.redraw();
    this.element.onpointerleave = event => showTooltip(event, null);
    new ResizeObserver(() => this.redraw()).observe(this.element);
  }

  get width() { return this.element.clientWidth; }
  get height() { return this.element.clientHeight; }
  get top() { return this.element.scrollTop; }

  /** @param {number} height */
  setContentHeight(height) {
    this.content.style.height = `${height}px`;
  }

  /** Scrolls a row into view. @param {number} y @param {number} [covered] at the top */
  reveal(y, covered = 0) {
    const margin = 2 * ROW_HEIGHT;
    this.element.scrollTop = Math.min(y - covered - margin, Math.max(this.top, y + 2 * margin - this.height));
  }

  /** Where the pointer is on the canvas. @param {MouseEvent} event */
  point(event) {
    const box = this.element.getBoundingClientRect();
    return {x: event.clientX - box.left, y: event.clientY - box.top};
  }

  redraw() {
    if (this.isWaiting) return;
    this.isWaiting = true;
    requestAnimationFrame(() => {
      const {canvas, context, width, height} = this;
      this.isWaiting = false;
      if (!width || !height) return;
      canvas.width = Math.round(width * devicePixelRatio);
      canvas.height = Math.round(height * devicePixelRatio);
      canvas.style.width = `${width}px`;
      canvas.style.height = `${height}px`;
      context.scale(devicePixelRatio, devicePixelRatio);
      context.font = `11px ${this.palette.mono}`;
      context.textBaseline = "middle";
      this.letterWidth = context.measureText("m").width;
      this.paint();
    });
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height @param {string} color */
  rectangle(x, y, width, height, color) {
    this.context.fillStyle = color;
    this.context.fillRect(x, y, width, height);
  }

  /**
   * A box in a row, with as much of its label as fits.
   * @param {number} left
   * @param {number} right
   * @param {number} y
   * @param {string} color
   * @param {string} label
   * @param {boolean} isDimmed
   */
  box(left, right, y, color, label, isDimmed) {
    const x = Math.max(left, 0);
    const width = Math.min(right, this.width) - x;
    const room = Math.floor((width - 7) / this.letterWidth);

    this.context.globalAlpha = isDimmed ? 0.25 : 1;
    this.rectangle(x, y, width > 3 ? width - 1 : Math.max(width, 1), ROW_HEIGHT - 1, color);
    this.context.globalAlpha = 1;
    if (room < 3) return;
    this.context.fillStyle = isDimmed ? this.palette.soft : this.palette.ink;
    this.context.fillText(fitted(label, room), x + 4, y + ROW_HEIGHT / 2, width - 6);
  }

  /** Around the selected box. @param {number} left @param {number} right @param {number} y */
  outline(left, right, y, color = this.palette.text) {
    const x = Math.max(left, -2);
    this.context.strokeStyle = color;
    this.context.lineWidth = 2;
    this.context.strokeRect(x, y, Math.max(Math.min(right, this.width + 3) - x - 1, 1), ROW_HEIGHT - 1);
  }

  /** Around each other box of the selected function. @param {number} left @param {number} right @param {number} y */
  mark(left, right, y) {
    if (right - left > 4) this.outline(left, right, y, this.palette.marked);
    else this.rectangle(Math.floor(left), y, Math.max(right - left, 2), ROW_HEIGHT - 1, this.palette.marked);
  }
}
