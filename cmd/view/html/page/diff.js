// The page of a diff. A change is new minus old, and values are per run.
"use strict";

/** @implements {Details} */
class DiffPage {
  /** @param {DiffData} data */
  constructor(data) {
    const [verdict, ...remarks] = typeset(data.verdict_text).trim().split("\n");
    const tree = data.top_down;
    const estimateNote = data.functions.some(named => named.estimated) ? " ~ marks an estimate from samples." : "";

    this.data = data;
    this.shell = new Shell(data, data.functions);
    this.views = [
      new TableView(this.shell, this.columns(data.functions), null, data.table_note + estimateNote),
      new FlameView(this.shell, [
        this.flame("New widths", tree.total, tree.self),
        this.flame("Old widths", tree.old_total ?? tree.total, tree.old_self ?? tree.self),
      ]),
    ];
    byId("banners").prepend(make("div", {className: `banner verdict ${data.verdict}`},
      make("h2", {}, verdict), remarks.length > 0 && make("p", {}, remarks.join("\n"))));
  }

  /** @param {DiffFunction[]} functions @returns {Column[]} */
  columns(functions) {
    const verdicts = ["same", "unknown", "fewer calls", "more calls", "gone", "new", "faster", "slower"];
    /** @param {"old" | "new"} side @param {string} key @returns {Column["value"]} */
    const of = (side, key) => index => functions[index][side]?.[key];
    /** @param {string} key @returns {Column["value"]} */
    const change = key => index => {
      const [before, after] = [functions[index].old, functions[index].new].map(side => side ? side[key] : 0);
      return before === undefined || after === undefined ? undefined : after - before;
    };
    const size = functions.some(named => named.estimated) ? "wide" : undefined;
    /** @type {Column["text"]} */
    const self = (ns, index) => selfText(functions[index], ns);
    /** @param {number} index */
    const tone = index => ["slower", "faster"].includes(functions[index].verdict) ? functions[index].verdict
      : functions[index].what ? "" : "soft";
    /** @param {number} ns */
    const timeChange = ns => signed(ns, timeText);
    /** @param {DiffFunction} named */
    const oldSelf = named => named.old && named.old_self_ns;
    /** @param {DiffFunction} named */
    const newSelf = named => named.new && named.old_self_ns + named.change_ns;

    return [
      {title: "Verdict", value: index => verdicts.indexOf(functions[index].status), text: rank => verdicts[rank], tone},
      {title: "Old self", value: index => oldSelf(functions[index]), text: self, size, shownFrom: 660},
      {title: "New self", value: index => newSelf(functions[index]), text: self, size, shownFrom: 660},
      {title: "Self change", value: index => functions[index].change_ns, text: timeChange, tone, size: "wide"},
      {title: "Total change", value: index => functions[index].total_change_ns, text: timeChange, size: "wide", shownFrom: 940},
      {title: "New calls", value: of("new", "calls"), text: countText, shownFrom: 940},
      {title: "Calls change", value: change("calls"), text: calls => signed(calls, countText), size: "wide", shownFrom: 660},
    ];
  }

  /** @param {string} title @param {NumberList} widths @param {NumberList} own @returns {FlameMode} */
  flame(title, widths, own) {
    const {top_down: tree, old_runs, new_runs, tree_note, is_compensated} = this.data;
    /** @param {"total" | "self" | "calls"} key @param {number} node */
    const sides = (key, node) => [(tree[`old_${key}`]?.[node] ?? 0) / old_runs, tree[key][node] / new_runs];
    const changes = Array.from(tree.self, (_, node) => sides("self", node).reduce((before, after) => after - before));
    const largest = changes.reduce((most, change) => Math.max(most, Math.abs(change)), 1);
    /** @param {number[]} values @param {(value: number) => string} format */
    const text = ([before, after], format) => `${format(before)} → ${format(after)} (${signed(after - before, format)})`;

    return {
      title,
      tree,
      widths,
      own,
      note: `Width is total time; colour is the change in self time on that path, ${
        is_compensated ? "less the tracer's cost" : "as measured"}. These are plain averages with no verdict, and ` +
        `time pre-empted is left out. What is gone shows only with the old widths.${mergedPathsText(tree)}${tree_note}`,
      matchedText: () => `${lacksPaths(tree) ? "at least " : ""}${
        percentText(matchedTime(this.shell, tree, widths), widths[0])} of the time`,
      change: node => Math.sign(changes[node]) * Math.sqrt(Math.abs(changes[node]) / largest),
      facts: node => {
        const named = node ? this.shell.named(tree.function[node]) : OTHER_FUNCTIONS;
        return /** @type {[string, string][]} */ ([
          ["Total", marked(named.estimated && named.untimed, text(sides("total", node), briefTimeText))],
          ...node ? [["Self", marked(named.estimated, text(sides("self", node), briefTimeText))]] : [],
          ...node && !named.untimed ? [["Calls", text(sides("calls", node), countText)]] : [],
        ]);
      },
    };
  }

  ofTrace() {
    const {functions, facts, old_facts} = this.data;
    const changed = [...functions.keys()].filter(index => functions[index].what);
    const largest = Math.max(...changed.map(index => Math.abs(functions[index].change_ns)));
    return [
      linkList("What changed", changed.map(index => ({
        label: labelOf(functions[index]),
        remark: functions[index].status,
        figure: signed(functions[index].change_ns, briefTimeText),
        share: Math.abs(functions[index].change_ns) / largest,
        follow: () => this.shell.select(index, null),
      })), 10) || make("p", {}, "No function is known to have changed."),
      make("h3", {}, "Old recording"),
      factList(old_facts),
      make("h3", {}, "New recording"),
      factList(facts),
    ];
  }

  /** @param {number} index @param {Child} context */
  ofFunction(index, context) {
    const named = this.data.functions[index];
    const plainChange = (named.new?.self_ns ?? 0) - (named.old?.self_ns ?? 0);
    /** @param {string} title @param {string} key @param {(value: number) => string} format */
    const row = (title, key, format) => make("tr", {}, make("th", {scope: "row"}, title),
      ...[named.old?.[key], named.new?.[key]].map(value => make("td", {}, value === undefined ? "–" : format(value))));

    return [
      ...functionHeading(named),
      card(`Verdict: ${named.status}`,
        named.what && named.what !== named.status &&
          make("p", {className: named.verdict}, named.what[0].toUpperCase() + named.what.slice(1)),
        make("p", {}, `Self time: ${typeset(named.interval)}`),
        named.path && make("p", {className: "soft"}, named.path)),
      context,
      card("Plain averages per run", make("table", {className: "sides"},
        make("tr", {}, make("td"), make("th", {scope: "col"}, "Old"), make("th", {scope: "col"}, "New")),
        row("Total", "total_ns", ns => totalText(named, ns)), row("Self", "self_ns", ns => selfText(named, ns)),
        row("Calls", "calls", countText),
        row("Average", "total_avg_ns", ns => totalText(named, ns)), row("Max", "total_max_ns", timeText),
        row("Asleep", "sleep_ns", timeText), row("Pre-empted", "preempted_ns", timeText)),
      Math.abs(plainChange - named.change_ns) >= 2 && make("p", {className: "soft"},
        `These give ${signed(plainChange, timeText)} of self time. The verdict is on ${
          signed(named.change_ns, timeText)}, which leaves out time pre-empted, disturbed runs and the machine's drift${
          this.data.is_compensated ? ", and takes the tracer's cost from the sums instead of each call" : ""}.`)),
    ];
  }
}
