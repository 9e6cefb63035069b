// The samples of a case, such as a service's latencies, as a curve of percentiles for each side.

const NAMED_PERCENTS = [50, 90, 99, 100];

/** @param {number} percent */
const percentName = (percent) => ({ 0: "min", 100: "max" })[percent] ?? `p${percent}`;

/** @type {(name: string, curves: (bench.SampleDistribution & { side: string })[], origin: string) => Child} */
function percentileChart(name, curves, origin) {
  const [{ percents, unit }] = curves;
  /** @type {(curve: bench.SampleDistribution, percent: number) => number | undefined} */
  const valueAt = (curve, percent) => curve.values[curve.percents.indexOf(percent)];
  const named = NAMED_PERCENTS.filter((percent) => percents.includes(percent));
  const [box, readout] = [
    el("div", { class: "chart percentiles" }),
    el("p", { "aria-live": "polite", id: "percentile" }),
  ];
  /** @param {number} percent */
  const read = (percent) =>
    readout.replaceChildren(
      el("b", {}, `${percentName(percent)}: `),
      curves.map((curve) => `${curve.side} ${amount(valueAt(curve, percent), unit)}`).join(", "),
    );
  drawChart(
    box,
    percents.map((percent, x) => [x, ...curves.map((curve) => valueAt(curve, percent) ?? null)]),
    {
      unit,
      label: (x) => percentName(percents[x]),
      ticker: () => named.map((percent) => ({ v: percents.indexOf(percent), label: percentName(percent) })),
    },
    {
      logscale: curves.every((curve) => curve.values[0] > 0),
      highlightCallback: (/** @type {Event} */ _, /** @type {number} */ x) => read(percents[x]),
    },
  );
  read(named.at(-2) ?? percents[0]);
  const keys = legend(curves.map((curve) => `${curve.side} (${amount(curve.count, "")} samples)`));
  /** @type {Column<(typeof curves)[number]>[]} */
  const columns = [
    { name: "Side", cell: (curve) => keys[curves.indexOf(curve)] },
    ...named.map((percent) => ({
      name: percentName(percent),
      style: "number",
      cell: (/** @type {bench.SampleDistribution} */ curve) => amount(valueAt(curve, percent), unit),
    })),
  ];
  return el(
    "section",
    { class: "distribution" },
    el("h2", {}, `The distribution of ${name}`),
    el("div", { class: "card" }, box, readout),
    table(columns, curves, "percentiles"),
    el(
      "p",
      { class: "faint" },
      `These are all samples of ${origin} together. A metric is the median of the runs' own figures.`,
    ),
  );
}

/**
 * @param {[string, Case["distributions"]][]} sides
 * @param {string} origin the runs that they are from
 */
function percentileCharts(sides, origin = "the runs") {
  const names = new Set(sides.flatMap(([, own]) => Object.keys(own ?? {})));
  return [...names].map((name) =>
    percentileChart(
      name,
      sides.flatMap(([side, own]) => (own?.[name] ? [{ side, ...own[name] }] : [])),
      origin,
    ),
  );
}
