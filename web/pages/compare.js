// Two results: each change with its interval, and the runs behind one of them.

/** @param {Row} row */
const sizeOf = (row) =>
  row.unit === "ratio" ? Math.abs(row.difference ?? 0) : Math.abs(Math.log(Math.max(1 + (row.change ?? 0), 1e-9)));

/** @param {Row} row */
const rankOf = (row) => (row.verdict === "failed" ? 3 : row.interesting ? (row.verdict === "regressed" ? 2 : 1) : 0);

/** @param {Row} row */
function intervalText(row) {
  const ends = row.difference_interval?.map((end) => differenceText(end, row.unit)) ?? row.interval?.map(percent);
  return ends && ends[0] !== ends[1] ? ends.join(" to ") : "";
}

/** @param {Row[]} rows */
function changesTable(rows) {
  const reach = rows.reduce(
    (most, row) => Math.max(most, Math.abs(Math.log(Math.max(1 + (row.change ?? 0), 0.1))) * 1.2),
    0.05,
  );
  /** @type {Column<Row>[]} */
  const columns = [
    {
      name: "Case",
      style: "wide",
      sort: (row) => `${row.case} ${row.metric}`,
      cell: (row) =>
        el(
          "a",
          { href: amended({ case: row.case, metric: row.metric }), onclick: () => scrollTo(0, 0) },
          el("b", {}, row.metric),
          " ",
          row.case,
        ),
    },
    { name: "Change", style: "number", sort: (row) => row.change ?? 0, cell: changeText },
    {
      name: "Verdict",
      sort: (row) => row.verdict,
      cell: (row) => el("span", { class: tone(rankOf(row) ? row.verdict : ""), title: row.reason }, row.verdict),
    },
    { name: `${percent(Math.expm1(-reach))} … ${percent(Math.expm1(reach))}`, cell: (row) => intervalPlot(row, reach) },
    { name: "Interval", cell: intervalText },
    { name: "Base", style: "number", sort: (row) => row.base ?? 0, cell: (row) => amount(row.base, row.unit) },
    { name: "Head", style: "number", sort: (row) => row.head ?? 0, cell: (row) => amount(row.head, row.unit) },
  ];
  return table(columns, rows);
}

/** @type {(row: Row | undefined, base: Result, head: Result) => Child} */
function runsOf(row, base, head) {
  const [before, after] = [base, head].map(
    (result) => result.cases.find((one) => one.name === row?.case)?.metrics[row?.metric ?? ""],
  );
  if (!row || !before || !after || before.unit !== after.unit) return "";
  return [
    el("h2", {}, `${row.metric} · ${row.case}`),
    before.values.length + after.values.length > 2 &&
      distributions(
        [
          ["base", before.values],
          ["head", after.values],
        ],
        row.unit,
      ),
    el(
      "p",
      { class: "faint" },
      `${amount(row.base, row.unit)} → ${amount(row.head, row.unit)}, ${changeText(row)}, ${row.verdict}: ${row.reason}`,
    ),
  ];
}

/** @param {Record<string, string>} query */
async function comparePage(query) {
  /** @type {[Index, Listing[]]} */
  const [index, listings] = await Promise.all([load("index"), load("results")]);
  const heads = listings.filter((one) => one.role === "head");
  const headId = query.head ?? index.scopes[0]?.last.result ?? heads[0]?.id;
  if (!headId) throw new Error("There is no result yet.");
  /** @type {ResultData} */
  const { result: head, comparisons } = await load(`result-${headId}`);
  const at = heads.findIndex((one) => one.id === headId);
  const baseId =
    query.base ??
    comparisons[0]?.base ??
    heads.slice(at + 1).find((one) => scopeText(one) === scopeText(head))?.id ??
    headId;
  /** @type {ResultData} */
  const { result: base } = await load(`result-${baseId}`);
  // A commit's pairs were run against a base of their own, which is better evidence than its stored point.
  const isSame = (/** @type {Listing} */ one) =>
    one.id === baseId || (Boolean(base.commit) && one.commit_sha === base.commit && scopeText(one) === scopeText(base));
  const stored = comparisons.find((comparison) => listings.some((one) => one.id === comparison.base && isSame(one)));
  const compared = stored && stored.base !== baseId ? (await load(`result-${stored.base}`)).result : base;
  const all = stored?.rows.slice() ?? (await changesOf(base, head, index));
  all.sort((a, b) => rankOf(b) - rankOf(a) || sizeOf(b) - sizeOf(a));
  const rows = query.all || !all.some((row) => row.watched) ? all : all.filter((row) => row.watched);
  const chosen =
    all.find((row) => row.case === query.case && row.metric === query.metric) ?? rows.find((row) => row.metric);
  const choices = listings
    .filter((one) => one.role === "head" || one.id === baseId)
    .map((one) => [one.id, index.scopes.length > 1 ? `${titleOf(one)} · ${scopeText(one)}` : titleOf(one)]);
  const counts = ["regressed", "improved"].map(
    (verdict) => `${rows.filter((row) => row.interesting && row.verdict === verdict).length} ${verdict}`,
  );
  return [
    el("h1", {}, `${titleOf(head)} against ${titleOf(base)}`),
    el(
      "div",
      { class: "controls" },
      choice("Base", "base", choices, baseId),
      choice("Head", "head", choices, headId),
      toggle("All metrics", "all", Boolean(query.all), query.all ? "" : "1"),
    ),
    el(
      "p",
      {},
      commitLine(commitOf(headId, head)),
      `: ${counts.join(", ")}. `,
      el(
        "span",
        { class: "faint" },
        stored
          ? "As bench judged it when it was measured."
          : "These two were measured apart, so each interval is its series' usual spread.",
      ),
    ),
    runsOf(chosen, compared, head),
    el("h2", {}, "Changes"),
    searchable([], (matches) =>
      changesTable(rows.filter((row) => matches(head, `${row.case} ${row.metric} ${row.verdict}`))),
    ),
  ];
}
