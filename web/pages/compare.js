// Two results, as bench judges them, and the runs behind one of the rows.

/**
 * The runs that a row's figures are from, which are those of its confirmation if it had one.
 * @type {(row: Row | undefined, base: Result, head: Result) => Child}
 */
function runsOf(row, base, head) {
  if (!row) return "";
  const [old, own] = [base, head].map((result) => result.cases.find((one) => one.name === row.case));
  const second = row.is_second ? own?.confirmation : undefined;
  const [before, after] = [second?.base ?? old?.metrics, second?.head ?? own?.metrics].map(
    (all) => all?.[row.metric ?? ""],
  );
  if (!before || !after || before.unit !== after.unit) return "";
  const { words } = row;
  const sampled = second?.head_distributions ? second : undefined;
  return [
    percentileCharts(
      [
        ["base", sampled?.base_distributions ?? old?.distributions],
        ["head", sampled?.head_distributions ?? own?.distributions],
      ],
      sampled && "the confirmation's runs",
    ),
    el(
      "section",
      { id: "plot" },
      el("h2", {}, `${row.metric} · ${row.case}`),
      before.values.length + after.values.length > 2 &&
        distributions(
          [
            ["base", before.values],
            ["head", after.values],
          ],
          row.unit,
        ),
      el("p", { class: "faint" }, `${words.base} → ${words.head}, ${words.change}, ${row.verdict}: ${row.reason}`),
    ),
  ];
}

/** @type {(...names: string[]) => Promise<Result[]>} */
const loadResults = (...names) => Promise.all(names.map(async (name) => (await load(`result-${name}`)).result));

/** @param {{ status: number, verdict: string, tally?: string }} judged */
const verdictLine = ({ status, verdict, tally }) =>
  el("p", { id: "verdict" }, el("b", { class: status ? "worse" : "" }, verdict), tally && `; ${tally}`);

/** @type {JudgedView} */
async function judgedView(base, head, query) {
  /** @type {Comparison} */
  const comparison = await load(`compare-${base.side}-${head.side}`);
  const all = comparison.rows;
  const rows = query.all || !all.some((row) => row.watched) ? all : all.filter((row) => row.watched);
  const chosen =
    all.find((row) => row.case === query.case && row.metric === query.metric) ?? rows.find((row) => row.metric);
  const origin = chosen && Object.hasOwn(comparison.origins, chosen.case) && comparison.origins[chosen.case];
  const [before, after] = await loadResults(...(origin || [comparison.base, comparison.head]));
  /** @param {Row} row */
  const nameOf = (row) =>
    el("a", { href: amended({ case: row.case, metric: row.metric }) }, el("b", {}, row.words.metric), " ", row.case);
  /** @param {Row} row */
  const verdictOf = (row) => (["suspected", "accepted"].includes(row.status) ? row.status : row.verdict);
  return [
    verdictLine(comparison),
    new Set(all.map((row) => row.case)).size > 1 &&
      el(
        "p",
        {},
        el("a", { href: address("glance", { base: query.base, head: query.head }) }, "See every case at a glance"),
      ),
    comparison.notes.map((note) => el("p", { class: "faint" }, note)),
    comparison.failures.map(({ name, failure }) => failureCard(failure, name)),
    runsOf(chosen, before, after),
    comparison.explanations.map(explanationSection),
    all.length > 0 && [
      el("h2", {}, "Changes"),
      el(
        "div",
        { class: "controls" },
        toggle("All metrics", "all", Boolean(query.all), query.all ? "" : "1"),
        query.all &&
          comparison.is_narrowed &&
          "Of a case with hundreds of metrics, this site has only the watched ones.",
      ),
      searchable([], (matches) =>
        rowsTable(
          rows.filter((row) => matches(undefined, `${row.case} ${row.metric} ${verdictOf(row)}`)),
          nameOf,
          verdictOf,
        ),
      ),
    ],
  ];
}

/**
 * A static site has only the comparisons that people follow.
 * @type {(base: Listing, head: Listing, listings: Listing[]) => Promise<Child>}
 */
async function plainView(base, head, listings) {
  const sides = await loadResults(base.id, head.id);
  const cases = sides.map((result) => new Map(result.cases.map((one) => [one.name, one])));
  const rows = [...new Set(cases.flatMap((own) => [...own.keys()]))].flatMap((name) => {
    const metrics = cases.map((own) => own.get(name)?.metrics ?? {});
    return Object.keys({ ...metrics[0], ...metrics[1] }).map((metric) => ({
      name: `${metric} ${name}`,
      values: metrics.map((own) => (Object.hasOwn(own, metric) ? amount(center(own[metric]), own[metric].unit) : "-")),
    }));
  });
  const fields = /** @type {const} */ (["project", "variant", "environment"]);
  const isOneScope = scopeText(base) === scopeText(head);
  const flags = fields.filter((field) => isOneScope && listings.some((one) => one[field] !== head[field]));
  const words = [base, head].map((one) => (isOneScope ? one.operand : one.id));
  const command = ["bench", "compare", ...words, ...flags.flatMap((field) => [`--${field}`, head[field]])];
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { name: "Case", style: "wide", sort: (row) => row.name, cell: (row) => row.name },
    ...["Base", "Head"].map((name, side) => ({
      name,
      style: "number",
      cell: (/** @type {any} */ row) => row.values[side],
    })),
  ];
  return [
    el("h2", { id: "verdict" }, "These values are not judged"),
    el("p", {}, "A difference here may be noise. This command judges them, and so does bench serve:"),
    el("pre", { class: "card" }, command.map(shellWord).join(" ")),
    sides.map((result) => [
      failureCard(result.failure, titleOf(result)),
      result.cases.map((one) => failureCard(one.failure, `${one.name} at ${titleOf(result)}`)),
    ]),
    searchable([], (matches) =>
      table(
        columns,
        rows.filter((row) => matches(undefined, row.name)),
      ),
    ),
  ];
}

/**
 * Picks two results, above a view of their comparison.
 * @type {(query: Record<string, string>, draw: JudgedView) => Promise<Child>}
 */
async function pairPage(query, draw) {
  /** @type {Catalog} */
  const { listings, judged } = await load("results");
  const byDate = listings.toSorted((a, b) => b.commit_date.localeCompare(a.commit_date));
  const latest = byDate.find((one) => one.role === "head" && (!query.project || one.project === query.project));
  const head = query.head ? findListing(listings, query.head, query) : latest;
  if (!head) throw new Error("There is no result yet.");
  const baseName = query.base ?? (await load(`result-${head.id}`)).bases[0] ?? head.before ?? head.id;
  const base = findListing(listings, baseName, head);
  const heads = byDate.filter((one) => one.project === head.project && one.role === "head");
  const sides = new Set(heads.map((one) => one.side));
  const offered = byDate.filter((one) => one.project === head.project && (one.role === "head" || !sides.has(one.side)));
  /** @type {(one: Listing, near: Partial<Scope>) => string} a label where that is enough, since people read URLs */
  const nameOf = (one, near) => (one.label && findListing(listings, one.label, near) === one ? one.label : one.id);
  /** @type {(before: Listing, after: Listing) => void} */
  const choose = (before, after) =>
    location.assign(amended({ base: nameOf(before, after), head: nameOf(after, query) }));
  const projects = [...new Set(listings.map((one) => one.project))].sort();
  const links = projects.map((project) => [
    " ",
    project === head.project ? el("b", {}, project) : el("a", { href: address(place().path, { project }) }, project),
  ]);
  const isJudged = !judged || judged.includes(`${base.side}-${head.side}`);
  const hasBase = base.side !== head.side;
  const view = () => {
    if (!hasBase) return el("p", { id: "verdict" }, "Nothing was compared. Pick another result as the base.");
    return isJudged ? draw(base, head, query) : plainView(base, head, listings);
  };
  return [
    el("h1", {}, hasBase ? `${titleOf(head)} against ${titleOf(base)}` : `${titleOf(head)} has no base`),
    projects.length > 1 && el("p", { class: "projects" }, "Project:", links),
    el(
      "div",
      { class: "controls" },
      picker("Base", offered, base, (one) => choose(one, head)),
      picker("Head", offered, head, (one) => choose(base, one)),
    ),
    el(
      "p",
      { class: "faint" },
      "The results: ",
      el("a", { href: address(`result/${base.id}`) }, "base"),
      " and ",
      el("a", { href: address(`result/${head.id}`) }, "head"),
    ),
    await view(),
  ];
}

/** @param {Record<string, string>} query */
const comparePage = (query) => pairPage(query, judgedView);
