// One result: its machine, and for each case the runs, traces and artifacts.

/** @param {Result} result */
function factsOf(result) {
  const machine = result.machine ?? {};
  const known = (/** @type {unknown[]} */ ...parts) => parts.filter(Boolean).join(", ");
  const facts = {
    Measured: `${result.date.replace("T", " ").replace("Z", " UTC")}, ${result.mode}, ${result.status}`,
    Machine: known(
      machine.cpu,
      machine.cores && `${machine.cores} cores`,
      Number(machine.memory) > 0 && amount(Number(machine.memory), "B"),
    ),
    System: known(
      machine.distribution ?? machine.system,
      machine.kernel && `kernel ${machine.kernel}`,
      machine.load !== undefined && `load ${machine.load}`,
    ),
    Metadata: result.metadata && JSON.stringify(result.metadata).slice(0, 400),
  };
  return el(
    "dl",
    {},
    Object.entries(facts).map(([name, value]) => Boolean(value) && [el("dt", {}, name), el("dd", {}, String(value))]),
  );
}

/** @param {Record<string, number[]>} trace */
function traceCharts({ time, ...traced }) {
  const active = Object.entries(traced).filter(([, values]) => values.some(Boolean));
  return active.map(([name, values]) => {
    const box = el("div", { class: "chart low" });
    const unit = name === "memory" ? "B" : name === "cpu_utilization" ? "cores" : "B/s";
    drawChart(
      box,
      time.map((second, index) => [second, values[index]]),
      { unit, label: (x) => amount(x, "s") },
      { includeZero: true, fillGraph: true, drawPoints: false },
    );
    return [el("p", {}, name), el("div", { class: "card" }, box)];
  });
}

/** @type {(result: Result, own: Case, metric: string, chosen?: string) => Child} */
function againstParameter(result, own, metric, chosen) {
  const workloadOf = (/** @type {Case} */ one) => one.name.split("[")[0];
  const kin = result.cases.filter((one) => workloadOf(one) === workloadOf(own) && one.params && one.metrics[metric]);
  const valuesOf = (/** @type {string} */ name) => [...new Set(kin.map((one) => String(one.params?.[name])))];
  const names = Object.keys(own.params ?? {}).filter((name) => valuesOf(name).length > 1);
  const parameter = names.find((name) => name === chosen) ?? names[0];
  if (!parameter) return "";
  const values = valuesOf(parameter).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const lineOf = (/** @type {Case} */ one) =>
    names
      .filter((name) => name !== parameter)
      .map((name) => `${name}=${one.params?.[name]}`)
      .join(", ");
  const lines = [...new Set([own, ...kin].map(lineOf))].slice(0, 10);
  const rows = values.map((value, x) => [
    x,
    ...lines.map((line) => {
      const found = kin.find((one) => lineOf(one) === line && String(one.params?.[parameter]) === value);
      return found ? center(found.metrics[metric]) : null;
    }),
  ]);
  const box = el("div", { class: "chart" });
  drawChart(box, rows, { unit: own.metrics[metric].unit, ...namedAxis(values) }, { includeZero: true, xRangePad: 50 });
  return [
    el("h2", {}, `${metric} against ${parameter}`),
    names.length > 1 &&
      el(
        "div",
        { class: "controls" },
        choice(
          "Parameter",
          "parameter",
          names.map((name) => [name]),
          parameter,
        ),
      ),
    el("div", { class: "card" }, box, lines.length > 1 && el("p", {}, legend(lines))),
  ];
}

/** @param {Case} own */
function familyTable({ metrics }) {
  const families = Object.keys(metrics).flatMap((name) => name.match(/^opcode\[(\w+)\]\.hit_rate$/)?.[1] ?? []);
  /** @type {(family: string, field: string) => number} */
  const value = (family, field) => metrics[`opcode[${family}].${field}`]?.values[0] ?? 0;
  const fields = {
    "Hit rate": "hit_rate",
    "Miss rate": "miss_rate",
    "Deopt rate": "deopt_rate",
    Hits: "specialization.hit",
    Unspecialised: "execution_count",
  };
  /** @type {Column<string>[]} */
  const columns = Object.entries(fields).map(([name, field]) => ({
    name,
    style: "number",
    sort: (family) => value(family, field),
    cell: (family) => amount(value(family, field), field.endsWith("rate") ? "ratio" : ""),
  }));
  families.sort((a, b) => value(b, "specialization.hit") - value(a, "specialization.hit"));
  return (
    families.length > 0 && [
      el("h2", {}, "Specialisation by family"),
      table([{ name: "Family", sort: String, cell: String }, ...columns], families, "families"),
    ]
  );
}

/** @param {Case} own */
function metricsTable(own) {
  /** @type {(name: string, pick: (a: number, b: number) => number) => string} */
  const extreme = (name, pick) =>
    amount(
      own.metrics[name].values.reduce((a, b) => pick(a, b)),
      own.metrics[name].unit,
    );
  /** @type {Column<string>[]} */
  const columns = [
    {
      name: "Metric",
      style: "wide",
      sort: String,
      cell: (name) => [
        el("a", { href: amended({ metric: name }) }, name),
        own.metrics[name].machine_wide && el("span", { class: "faint" }, " machine-wide"),
      ],
    },
    { name: "Value", style: "number", cell: (name) => amount(center(own.metrics[name]), own.metrics[name].unit) },
    { name: "Least", style: "number", cell: (name) => extreme(name, Math.min) },
    { name: "Most", style: "number", cell: (name) => extreme(name, Math.max) },
  ];
  return searchable([], (matches) =>
    table(
      columns,
      leadingFirst(own).filter((name) => matches(undefined, name)),
    ),
  );
}

/** @param {Case} own */
function absentList({ absent = {} }) {
  const names = Object.keys(absent).sort();
  const items = [...new Set(Object.values(absent))].map((reason) =>
    el("li", {}, el("b", {}, names.filter((name) => absent[name] === reason).join(", ")), `: ${reason}`),
  );
  return names.length > 0 && [el("h2", {}, "Absent metrics"), el("ul", { id: "absent" }, items)];
}

/** @param {Case} own */
function leadingFirst(own) {
  const isLeading = (/** @type {string} */ name) =>
    (own.metrics[name].reported && !own.metrics[name].explains) || /^peak_/.test(name);
  // A service's time is its latency.
  const times = ["latency_p99", "latency_p90", "latency_p50", own.timing !== false && "wall_time"];
  const rank = (/** @type {string} */ name) =>
    times.includes(name) ? 2 + times.indexOf(name) : Number(Boolean(isLeading(name)));
  return Object.keys(own.metrics).sort((a, b) => rank(b) - rank(a));
}

/** @type {(query: Record<string, string>, name: string) => Promise<Child>} */
async function resultPage(query, name) {
  const id = /^[\da-f]{32}$/.test(name) ? name : findListing((await load("results")).listings, name, query).id;
  /** @type {ResultData} */
  const { result, bases, disk_shares: shares } = await load(`result-${id}`);
  const own =
    result.cases.find((one) => one.name === query.case) ?? result.cases.find((one) => one.failure) ?? result.cases[0];
  const top = [
    el("h1", {}, titleOf(result)),
    el(
      "p",
      {},
      result.commit_info && [commitLine(commitOf(id, result)), " · "],
      el("span", { class: "faint" }, scopeText(result), " · "),
      el("a", { href: address("compare", { head: id }) }, "compare"),
    ),
    factsOf(result),
    failureCard(result.failure),
  ];
  if (!own) return top;
  const metric = Object.hasOwn(own.metrics, query.metric) ? query.metric : leadingFirst(own)[0];
  const cases = result.cases.map((one) => [one.name, one.status === "ok" ? one.name : `${one.name} (${one.status})`]);
  const links = (own.artifacts ?? [])
    .filter((path) => artifactUrl(path))
    .map((path) => [" ", el("a", { href: artifactUrl(path) }, path.split("/")[2])]);
  const partners = own.distributions ? await loadResults(...bases).catch(() => []) : [];
  const partner = partners.flatMap((base) => base.cases).find((one) => one.name === own.name && one.distributions);
  return [
    top,
    el("div", { class: "controls" }, choice("Case", "case", cases, own.name)),
    failureCard(own.failure),
    own.reason && el("p", {}, `Skipped: ${own.reason}`),
    own.storage &&
      el(
        "p",
        {},
        `On ${own.storage.file_system} (${own.storage.medium})`,
        Object.hasOwn(shares, own.name) && [": ", el("b", {}, shares[own.name])],
      ),
    links.length > 0 && el("p", {}, "Artifacts:", links),
    percentileCharts([
      ["base", partner?.distributions],
      [partner ? "head" : "this result", own.distributions],
    ]),
    metric &&
      el(
        "section",
        { id: "plot" },
        el("h2", {}, `The runs' ${metric}`),
        own.metrics[metric].values.length > 1
          ? distributions([["runs", own.metrics[metric].values]], own.metrics[metric].unit)
          : el("p", {}, `It has one value, ${amount(center(own.metrics[metric]), own.metrics[metric].unit)}.`),
        againstParameter(result, own, metric, query.parameter),
      ),
    own.trace && [el("h2", {}, "Trace of the last run"), traceCharts(own.trace)],
    familyTable(own),
    metric && [el("h2", {}, "Metrics"), metricsTable(own)],
    absentList(own),
  ];
}
