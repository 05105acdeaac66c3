// The page of one trace.
"use strict";

/** @param {Numbers} numbers */
function isMostlyTracer(numbers) {
  return (numbers.tracer_ns ?? 0) > numbers.self_ns / 2;
}

/** @param {Named} named */
function isOffCpu(named) {
  return named.kind === "schedule";
}

/** @typedef {(Named & {numbers: Numbers})[]} TimedRows */

/** @param {TimedRows} rows @param {number} onCpuNs @returns {Column[]} */
function timeColumns(rows, onCpuNs) {
  /** @param {number} index */
  const selfOnCpu = index => isOffCpu(rows[index]) ? undefined : rows[index].numbers.self_ns;
  const mostSelf = Math.max(...rows.map((_, index) => selfOnCpu(index) ?? 0));
  const size = rows.some(named => named.estimated) ? "wide" : undefined;

  return [
    {title: "Total", value: index => rows[index].numbers.total_ns, text: (ns, index) => totalText(rows[index], ns), size},
    {
      title: "Self",
      value: index => rows[index].numbers.self_ns,
      text: (ns, index) => selfText(rows[index], ns),
      tone: index => isMostlyTracer(rows[index].numbers) ? "starred" : "",
      size,
    },
    {title: "Self %", value: selfOnCpu, text: ns => percentText(ns, onCpuNs), share: ns => ns / mostSelf, size: "narrow"},
  ];
}

/** Of times with three figures.
 * @param {string} title @param {Column["value"]} value @param {Column["text"]} text @returns {Column} */
function briefColumn(title, value, text = briefTimeText) {
  return {title, value, text, size: "narrow", shownFrom: 800};
}

/** @param {TimedRows} rows @returns {Column} */
function errorColumn(rows) {
  return briefColumn("Self ±", index => rows[index].numbers.self_error_ns);
}

/** @param {Named} named @param {number} ns */
function totalText(named, ns, format = timeText) {
  return marked(named.estimated && named.untimed, format(ns));
}

/** @param {Named} named @param {number} ns */
function selfText(named, ns, format = timeText) {
  return marked(named.estimated, format(ns));
}

/** @implements {Details} */
class ReportPage {
  /** @param {ReportData} data */
  constructor(data) {
    const columns = this.columns(data);
    const hasStars = data.functions.some(named => isMostlyTracer(named.numbers));
    const leftOut = [data.is_compensated && "the tracer's cost", data.omits_off_cpu && "the time off the CPU"]
      .filter(Boolean).join(" and ");
    const starNote = " * marks self time that is mostly the tracer's own; without --no-compensate it is subtracted.";

    this.data = data;
    this.shell = new Shell(data, data.functions);
    this.onCpuTimes = Float64Array.from(data.top_down.total, (ns, node) => ns - (data.top_down.off_cpu?.[node] ?? 0));
    this.hasOffCpu = this.onCpuTimes[0] < data.top_down.total[0];
    this.clockNote = leftOut && data.functions.length
      ? `Single calls are on the real clock. The figures for all calls leave out ${leftOut}.` : "";
    this.timeline = new TimelineView(this.shell, data.timeline, data.functions, this.clockNote);
    this.lines = data.lines && new LinesView(this.shell, data.lines, data.functions);
    this.views = !data.functions.length && data.timeline.locks ? [this.timeline] : [
      new FlameView(this.shell, [this.topDown(data), this.bottomUp(data), ...this.onCpu(data)]),
      new TableView(this.shell, columns, columns[1], data.table_note + (hasStars ? starNote : "")),
      this.timeline,
      ...this.lines ? [this.lines] : [],
    ];
  }

  /** @param {ReportData} data @returns {Column[]} */
  columns({functions, on_cpu_ns}) {
    /** @param {string} key @returns {Column["value"]} */
    const of = key => index => functions[index].numbers[key];
    const hasEstimates = functions.some(named => named.estimated);
    /** @type {Column["text"]} */
    const averageText = (ns, index) => totalText(functions[index], ns, briefTimeText);

    return [
      ...timeColumns(functions, on_cpu_ns),
      ...hasEstimates ? [errorColumn(functions)] : [],
      {title: "Calls", value: of("calls"), text: countText},
      // Of a counted function, only the average is known.
      ...hasEstimates ? [briefColumn("Average", of("total_avg_ns"), averageText)]
        : [briefColumn("Median", of("p50_ns")), briefColumn("p99", of("p99_ns"))],
      {title: "Max", value: of("total_max_ns"), text: timeText},
    ];
  }

  /** With its share of all the time on the CPU. @param {number} ns */
  shareText(ns) {
    return `${timeText(ns)} (${percentText(ns, this.data.on_cpu_ns)})`;
  }

  /** The same in every mode: the bottom-up tree lacks the small paths, so it cannot tell. */
  matchedText() {
    const {functions, top_down: tree, on_cpu_ns} = this.data;
    const totals = functions.filter((_, index) => this.shell.matches(index))
      .map(named => isOffCpu(named) ? 0 : (this.hasOffCpu ? named.numbers.on_cpu_ns : null) ?? named.numbers.total_ns);
    const ns = totals.length === 1 ? totals[0] : Math.max(matchedTime(this.shell, tree, this.onCpuTimes), ...totals);

    return `${lacksPaths(tree) && totals.length > 1 ? "at least " : ""}${percentText(ns, on_cpu_ns)} of the time${
      this.hasOffCpu ? " on the CPU" : ""}`;
  }

  /** @param {ReportData} data @returns {FlameMode} */
  topDown({top_down: tree, tree_note}) {
    const shares = this.hasOffCpu ? " Percentages are of the time on the CPU." : "";

    return {
      title: "Top-down",
      tree,
      widths: tree.total,
      own: tree.self,
      note: `Callers above their callees; width is total time.${shares} Double-click to zoom.${
        mergedPathsText(tree)}${tree_note}`,
      matchedText: () => this.matchedText(),
      facts: node => {
        const named = node ? this.shell.named(tree.function[node]) : OTHER_FUNCTIONS;
        return /** @type {[string, string][]} */ ([
          ...this.hasOffCpu ? [["Total", totalText(named, tree.total[node])]] : [],
          [this.hasOffCpu ? "On the CPU" : "Total", totalText(named, this.onCpuTimes[node], ns => this.shareText(ns))],
          ...node ? [["Self", selfText(named, tree.self[node])]] : [],
          ...node && !named.untimed ? [["Calls", countText(tree.calls[node])]] : [],
        ]);
      },
    };
  }

  /** @param {ReportData} data @returns {FlameMode} */
  bottomUp({bottom_up: tree}) {
    /** @param {number} node */
    const topOf = node => node ? this.shell.named(tree.function[tree.depth.lastIndexOf(1, node)]) : OTHER_FUNCTIONS;
    /** @param {number} node */
    const hasShare = node => node ? !isOffCpu(topOf(node)) : !this.hasOffCpu;

    return {
      title: "Bottom-up",
      tree,
      widths: tree.total,
      own: null,
      note: `Functions by self time, above the callers that led to them. Small and very long paths stop early.${
        mergedPathsText(tree)}`,
      matchedText: () => this.matchedText(),
      facts: node => [
        [tree.depth[node] > 1 ? "Self time of the top function" : "Self",
          selfText(topOf(node), tree.total[node], hasShare(node) ? ns => this.shareText(ns) : timeText)],
      ],
    };
  }

  /** A server's idle threads would leave its work a sliver. @param {ReportData} data @returns {FlameMode[]} */
  onCpu(data) {
    return !this.hasOffCpu || this.onCpuTimes[0] === 0 ? [] : [{
      ...this.topDown(data),
      title: "On the CPU",
      widths: this.onCpuTimes,
      note: `Callers above their callees; width is total time less that off the CPU.${
        mergedPathsText(data.top_down)}${data.tree_note}`,
    }];
  }

  ofTrace() {
    const {functions, on_cpu_ns, facts} = this.data;
    const hottest = [...functions.keys()].filter(index => !isOffCpu(functions[index]))
      .sort((a, b) => functions[b].numbers.self_ns - functions[a].numbers.self_ns);
    return [
      linkList(this.hasOffCpu ? "Most self time on the CPU" : "Most self time", hottest.slice(0, 10).map(index => ({
        label: labelOf(functions[index]),
        remark: percentText(functions[index].numbers.self_ns, on_cpu_ns),
        figure: selfText(functions[index], functions[index].numbers.self_ns, briefTimeText),
        share: functions[index].numbers.self_ns / functions[hottest[0]].numbers.self_ns,
        follow: () => this.shell.select(index, null),
      })), 10),
      this.timeline.lanes.locks?.longest(place => this.timeline.goToLock(place)),
      make("h3", {}, "Recording"),
      factList(facts),
    ];
  }

  /** @param {number} index @param {Child} context */
  ofFunction(index, context) {
    const named = this.data.functions[index];
    return [
      ...functionHeading(named),
      context,
      card("All its calls", make("dl", {className: "tiles"}, ...tiles([...this.figures(named), ...named.counters]))),
      this.lines && linkList("Hottest lines", this.lines.linksOf(named), 5),
      this.histogram(named),
      linkList("Slowest calls", named.slowest.map(call => ({
        label: `at ${momentText(call.start, Math.max(call.start / 1e4, 1))}${call.values ? ` ${call.values}` : ""}`,
        remark: call.values ? "" : `thread ${call.tid}`,
        figure: timeText(call.total),
        share: call.total / named.slowest[0].total,
        follow: call.lane === undefined ? null : () => this.timeline.goTo(index, call),
      }))),
      named.slowest.length > 0 && this.clockNote && make("p", {className: "soft"}, this.clockNote),
      linkList("Callers", this.neighbours(index, "callee", "caller")),
      linkList("Callees", this.neighbours(index, "caller", "callee")),
      !this.data.has_all_edges && make("p", {className: "soft"}, "The smallest callers and callees are left out."),
    ];
  }

  /** @param {ReportFunction} named @returns {[string, string][]} */
  figures(named) {
    const {numbers} = named;
    /** @type {[string, number | undefined, (value: number) => string][]} */
    const figures = [
      ["Total", numbers.total_ns, ns => totalText(named, ns)],
      ["Self", numbers.self_ns, ns => selfText(named, ns)],
      ["Self ±", numbers.self_error_ns, briefTimeText],
      ["Calls", numbers.calls, countText],
      ["Min", numbers.total_min_ns, timeText],
      ["Average", numbers.total_avg_ns, ns => totalText(named, ns)],
      ["Max", numbers.total_max_ns, timeText],
      ["Median", numbers.p50_ns, briefTimeText],
      ["p90", numbers.p90_ns, briefTimeText],
      ["p99", numbers.p99_ns, briefTimeText],
      ["Asleep", numbers.sleep_ns || undefined, timeText],
      ["Pre-empted", numbers.preempted_ns || undefined, timeText],
      ["System calls", numbers.syscall_ns || undefined, timeText],
      ["Page faults", numbers.fault_ns || undefined, timeText],
      ["Interrupts", numbers.irq_ns || undefined, timeText],
      ["Soft interrupts", numbers.softirq_ns || undefined, timeText],
      ["Tracer in self", numbers.tracer_ns || undefined, ns => `≈ ${briefTimeText(ns)}`],
    ];
    return figures.flatMap(([name, value, format]) => value === undefined ? [] : [[name, format(value)]]);
  }

  /** Both scales are logarithmic, so that one slow call among millions shows. @param {ReportFunction} named */
  histogram({counts, bounds}) {
    const most = Math.max(...counts);
    const bars = counts.map((count, bar) => withShare(
      make("div", {title: `${counted(count, "call")} from ${timeText(bounds[bar])} to under ${timeText(bounds[bar + 1])}`}),
      Math.log1p(count) / Math.log1p(most)));

    return counts.length > 1 && make("section", {ariaLabel: "Durations"},
      make("h3", {}, "Durations, on log scales"),
      make("div", {className: "histogram"}, ...bars),
      make("div", {className: "axis"}, soft(briefTimeText(bounds[0])), soft(briefTimeText(bounds[counts.length]))));
  }

  /** @param {number} index @param {"caller" | "callee"} own @param {"caller" | "callee"} other @returns {Link[]} */
  neighbours(index, own, other) {
    const {edges, functions} = this.data;
    return [...edges[own].keys()].filter(edge => edges[own][edge] === index).map(edge => ({
      label: labelOf(functions[edges[other][edge]]),
      remark: functions[edges.callee[edge]].untimed ? "" : `${countText(edges.calls[edge])}×`,
      figure: totalText(functions[edges.callee[edge]], edges.total[edge], briefTimeText),
      share: edges.total[edge] / functions[index].numbers.total_ns,
      follow: () => this.shell.select(edges[other][edge], null),
    }));
  }
}
