// The page of a trace's allocations.
"use strict";

/** @param {HeapWeight} weight @param {number} amount */
function amountText(weight, amount) {
  return (weight.is_size ? sizeText : countText)(amount);
}

/** @implements {Details} */
class HeapPage {
  /** @param {HeapData} data */
  constructor(data) {
    this.data = data;
    this.shell = new Shell(data, data.functions);
    /** In the order of a function's amounts. */
    this.weights = Object.values(data.weights);

    const chosen = this.weights[data.chosen];
    const modes = [chosen, ...this.weights.filter(weight => weight !== chosen)];
    const columns = this.columns();

    this.views = [
      new FlameView(this.shell, modes.map(weight => this.topDown(weight))),
      Object.assign(new FlameView(this.shell, modes.map(weight => this.bottomUp(weight))), {title: "Callers"}),
      new TableView(this.shell, columns, columns[data.chosen], data.table_note),
      new MemoryView(this.shell, data.history),
    ];
  }

  /** @returns {Column[]} */
  columns() {
    const {functions, chosen} = this.data;
    const most = Math.max(...functions.map(named => named.own[chosen]));

    return this.weights.map((weight, at) => ({
      title: weight.title,
      value: index => functions[index].own[at],
      text: amount => amountText(weight, amount),
      share: at === chosen ? amount => amount / most : undefined,
      size: "wide",
    }));
  }

  /** With its share of all. @param {HeapWeight} weight @param {number} amount */
  shareText(weight, amount) {
    return `${amountText(weight, amount)} (${percentText(amount, weight.top_down.total[0])})`;
  }

  /** What the two directions share. @param {HeapWeight} weight @param {TreeData} tree @param {string} note */
  mode(weight, tree, note) {
    const {top_down: whole, noun} = weight;
    const merged = tree.left_out
      ? ` ${counted(tree.left_out, "path")} of up to ${amountText(weight, tree.least)} each are merged.` : "";

    return {
      title: weight.title,
      tree,
      widths: tree.total,
      note: whole.total[0]
        ? `${note} Width is ${noun}. Double-click to zoom.${merged}${this.data.tree_note}` : `There are no ${noun}.`,
      matchedText: () => `${lacksPaths(whole) ? "at least " : ""}${
        percentText(matchedTime(this.shell, whole, whole.total), whole.total[0])} of the ${noun}`,
    };
  }

  /** @param {HeapWeight} weight @returns {FlameMode} */
  topDown(weight) {
    const tree = weight.top_down;

    return {
      ...this.mode(weight, tree, "Callers above their callees."),
      own: tree.self,
      facts: node => /** @type {[string, string][]} */ ([
        [weight.title, this.shareText(weight, tree.total[node])],
        ...node ? [["Its own", amountText(weight, tree.self[node])]] : [],
      ]),
    };
  }

  /** @param {HeapWeight} weight @returns {FlameMode} */
  bottomUp(weight) {
    return {
      ...this.mode(weight, weight.bottom_up, "The functions that allocate, above the callers that led to them."),
      own: null,
      facts: node => [[weight.title, this.shareText(weight, weight.bottom_up.total[node])]],
    };
  }

  /** The items that have any, the largest first.
   * @template {{label: string, own: number[]}} Item
   * @param {Item[]} items @param {number} at a weight @param {(item: Item) => Link["follow"]} follow @returns {Link[]} */
  links(items, at, follow) {
    const ranked = items.filter(item => item.own[at]).sort((a, b) => b.own[at] - a.own[at]);

    return ranked.map(item => ({
      label: item.label,
      remark: percentText(item.own[at], this.weights[at].top_down.total[0]),
      figure: amountText(this.weights[at], item.own[at]),
      share: item.own[at] / ranked[0].own[at],
      follow: follow(item),
    }));
  }

  ofTrace() {
    const {functions, facts} = this.data;
    /** @param {HeapFunction} named */
    const follow = named => () => this.shell.select(functions.indexOf(named), null);

    return [
      ...this.weights.map((weight, at) => linkList(`Most ${weight.noun}`, this.links(functions, at, follow).slice(0, 4))),
      make("h3", {}, "Recording"),
      factList(facts),
    ];
  }

  /** @param {number} index @param {Child} context */
  ofFunction(index, context) {
    const named = this.data.functions[index];
    /** @param {string} title @param {number[]} amounts */
    const figures = (title, amounts) => amounts.some(Boolean) && card(title, make("dl", {className: "tiles"},
      ...tiles(this.weights.map((weight, at) => [weight.title, amountText(weight, amounts[at])]))));

    return [
      ...functionHeading(named),
      context,
      figures("Its own allocations", named.own),
      named.with_callees.some((amount, at) => amount !== named.own[at]) && figures("With all that it calls", named.with_callees),
      ...this.weights.map((weight, at) => linkList(`Lines by ${weight.noun}`, this.links(named.lines, at, () => null), 4)),
    ];
  }
}
