// The findings, as `bench findings` lists them, and then every trend.

const OTHER_STATES = [
  ["suspected", "Suspected"],
  ["changed", "Changes for better or worse"],
  ["accepted", "Accepted"],
  ["fixed", "Fixed"],
  ["withdrawn", "No longer measured"],
  ["environment", "Changes of the environment"],
  ["improved", "Improvements"],
];
const MOST_IN_HEADING = 5;

/**
 * @param {FindingEntry} finding
 * @param {FindingMark} mark the row that it is shown by
 * @param {PlacedSeries | undefined} entry that row's series
 * @param {boolean} withProject
 */
function findingItem(finding, mark, entry, withProject) {
  const state = mark.state === finding.state ? "" : `, ${mark.state}`;
  const words =
    mark === finding.marks[0] || !entry
      ? finding.worst
      : `${entry.metric} ${entry.case} ${mark.change}${state} (${entry.where.variant} on ${entry.where.environment}), one of ${finding.marks.length} rows`;
  return el(
    "li",
    { "data-id": finding.id },
    el("strong", { class: tone(mark.state) }, mark.is_rise ? "▲ " : "▼ ", mark.change || "limit"),
    el(
      "div",
      {},
      el("a", { href: address(`finding/${finding.name}`) }, withProject && `${finding.project}: `, finding.place),
      el("div", {}, words),
      el(
        "div",
        { class: "faint" },
        [finding.date.slice(0, 10), finding.id, finding.remark].filter(Boolean).join(" · "),
      ),
    ),
    entry && spark(entry.spark),
  );
}

/** @type {(entry: SeriesEntry, scope: string) => HTMLElement} */
const trendCard = (entry, scope) =>
  el(
    "a",
    { class: "card", href: address(`series/${entry.id}`) },
    el("b", {}, entry.metric),
    el("span", { class: "faint" }, entry.case, scope && ` · ${scope}`),
    spark(entry.spark),
    el(
      "span",
      {},
      amount(entry.last, entry.unit),
      entry.better && el("span", { class: "faint" }, ` · ${entry.better} is better`),
    ),
  );

/**
 * What has no verdict: the last results that failed, and the gaps.
 * @param {Index["projects"]} projects
 * @returns {{ scope: Scope, words: string, result?: Named }[]}
 */
function uncovered(projects) {
  const failures = projects
    .flatMap((project) => project.scopes)
    .flatMap(({ last, ...scope }) => {
      const what = last.failed === true ? "The build" : last.failed?.slice(0, 3).join(", ");
      const more = last.failed !== true && last.failed?.[3] ? ` and ${last.failed.length - 3} more` : "";
      return what ? [{ scope, words: `${what}${more} failed in the last result: `, result: last }] : [];
    });
  return [...failures, ...projects.flatMap((project) => project.gaps).map((gap) => ({ scope: gap, words: gap.words }))];
}

/** @param {ReturnType<typeof uncovered>[number]} one */
const uncoveredItem = ({ scope, words, result }) =>
  el(
    "li",
    {},
    el("strong", { class: result ? "worse" : "doubtful" }, result ? "✕ failed" : "… gap"),
    el(
      "div",
      {},
      el("div", {}, words, result && el("a", { href: address(`result/${result.result}`) }, result.title)),
      el("div", { class: "faint" }, scopeText(scope)),
    ),
  );

/**
 * The tick is given only where everything is covered, whatever the search and the filters hide.
 * @type {(findings: FindingEntry[], isCovered: boolean) => HTMLElement} of the chosen project
 */
function nothingOpen(findings, isCovered) {
  const count = findings.filter((finding) => finding.state === "open").length;
  let words = "✓ No regression is open.";
  if (count) words = `No open finding matches. The search or a filter hides ${count}.`;
  else if (findings.some((finding) => finding.state === "suspected")) words = "No regression is sure yet.";
  else if (!isCovered) words = "Nothing was found, but some commits or cases have no verdict.";
  return el("p", { class: "card" }, words);
}

/** @param {Record<string, string>} query */
async function frontPage(query) {
  const index = await loadIndex();
  if (!index.scopes.length)
    return [el("h1", {}, "No history yet"), el("p", {}, "Run a recipe, or bring in results with bench import.")];
  const projects = index.projects.filter((project) => !query.project || project.name === query.project);
  const findings = index.findings.filter((finding) => !query.project || finding.project === query.project);
  const hasScopes = projects.flatMap((project) => project.scopes).length > 1;
  const doubts = uncovered(projects);
  const body = searchable(index.scopes, (matches) => {
    /** @type {(id: string, more?: string) => boolean} */
    const isShown = (id, more = "") => {
      const entry = index.series.get(id);
      return matches(entry?.where, entry ? `${entry.case} ${entry.metric} ${scopeText(entry.where)} ${more}` : more);
    };
    /** @param {FindingEntry} one */
    const markOf = (one) =>
      one.marks.find((mark) => isShown(mark.series)) ??
      one.marks.find((mark) => isShown(mark.series, [one.id, one.place, one.remark, ...one.range].join(" ")));
    /** @param {string} state */
    const listed = (state) => {
      const own = findings.flatMap((one) => {
        const mark = one.state === state && markOf(one);
        return mark ? [{ one, mark }] : [];
      });
      const list = el("ol", { class: "card findings", id: state });
      /** @param {(typeof own)[number]} shown */
      const draw = ({ one, mark }) => findingItem(one, mark, index.series.get(mark.series), projects.length > 1);
      return { count: own.length, list: [list, inBatches(list, own, state === "open" ? 20 : 3, draw, state)] };
    };
    const open = listed("open");
    const series = [...index.series.values()].filter((entry) => isShown(entry.id));
    const doubted = doubts.filter(({ scope, words }) => matches(scope, `${scopeText(scope)} ${words}`));
    const [grid, doubtList] = [el("div", { class: "grid" }), el("ul", { class: "card doubts", id: "uncovered" })];
    return [
      doubted.length > 0 && [
        el("h2", {}, `Failures and gaps (${doubted.length})`),
        doubtList,
        inBatches(doubtList, doubted, 3, uncoveredItem, "uncovered"),
      ],
      el("h2", {}, `Open findings (${open.count})`),
      open.count ? open.list : nothingOpen(findings, !doubts.length),
      OTHER_STATES.map(([state, heading]) => {
        const { count, list } = listed(state);
        return count > 0 && [el("h2", {}, `${heading} (${count})`), list];
      }),
      el("h2", {}, `Trends (${series.length})`),
      grid,
      inBatches(grid, series, 48, (entry) => trendCard(entry, hasScopes ? scopeText(entry.where) : ""), "trends"),
    ];
  });
  const names = projects.map((project) => project.name);
  const narrowed = index.is_live && query.project ? `?${new URLSearchParams({ project: query.project })}` : "";
  return [
    el("h1", {}, names.length > MOST_IN_HEADING ? `${names.length} projects` : names.join(", ")),
    body,
    el("p", { class: "more" }, el("a", { href: `feed.xml${narrowed}` }, "Follow the findings in a feed reader")),
  ];
}
