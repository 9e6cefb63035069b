// The findings, as `bench findings` lists them, and then every trend.

const OTHER_STATES = [
  ["changed", "Changes for better or worse"],
  ["environment", "Changes of the environment"],
  ["accepted", "Accepted"],
  ["fixed", "Fixed"],
  ["improved", "Improvements"],
];

/** @type {(finding: FindingEntry, entry: SeriesEntry | undefined, withProject: boolean) => HTMLElement} */
function findingItem(finding, entry, withProject) {
  const [worst] = finding.marks;
  return el(
    "li",
    { "data-id": finding.id },
    el("strong", { class: tone(finding.state) }, worst.is_rise ? "▲ " : "▼ ", worst.change || "limit"),
    el(
      "div",
      {},
      el("a", { href: address(`finding/${finding.name}`) }, withProject && `${finding.project}: `, finding.place),
      el("div", {}, finding.worst),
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
 * "No regression is open" is said only where that is so, whatever the search and the filters hide.
 * @param {FindingEntry[]} findings of the chosen project
 */
function nothingOpen(findings) {
  const count = findings.filter((finding) => finding.state === "open").length;
  const hidden = `No open finding matches. The search or a filter hides ${count}.`;
  return el("p", { class: "card" }, count ? hidden : "✓ No regression is open.");
}

/** @param {Record<string, string>} query */
async function frontPage(query) {
  const index = await loadIndex();
  if (!index.series.size)
    return [el("h1", {}, "No history yet"), el("p", {}, "Run a recipe, or bring in results with bench import.")];
  const projects = index.projects.filter((project) => !query.project || project.name === query.project);
  const findings = projects.flatMap((project) => project.findings);
  const hasScopes = projects.flatMap((project) => project.scopes).length > 1;
  const body = searchable(index.scopes, (matches) => {
    if (!projects.length) return el("p", { class: "card" }, `There is no project "${query.project}".`);
    /** @type {(id: string, more?: string) => boolean} */
    const isShown = (id, more = "") => {
      const entry = index.series.get(id);
      return matches(entry?.where, entry ? `${entry.case} ${entry.metric} ${scopeText(entry.where)} ${more}` : more);
    };
    /** @param {string} state */
    const listed = (state) => {
      const own = findings.filter(
        (one) =>
          one.state === state &&
          one.marks.some((mark) => isShown(mark.series, [one.id, one.place, one.remark, ...one.range].join(" "))),
      );
      const list = el("ol", { class: "card findings", id: state });
      /** @param {FindingEntry} one */
      const draw = (one) => findingItem(one, index.series.get(one.marks[0].series), projects.length > 1);
      return { count: own.length, list: [list, inBatches(list, own, state === "open" ? 20 : 3, draw, state)] };
    };
    const open = listed("open");
    const series = [...index.series.values()].filter((entry) => isShown(entry.id));
    const broken = index.scopes.filter((scope) => scope.last.failed && matches(scope, scopeText(scope)));
    const grid = el("div", { class: "grid" });
    return [
      broken.map(({ last, ...scope }) =>
        el(
          "p",
          { class: "worse" },
          `✕ The last result of ${scopeText(scope)} failed: `,
          el("a", { href: address(`result/${last.result}`) }, last.title),
        ),
      ),
      el("h2", {}, `Open findings (${open.count})`),
      open.count ? open.list : nothingOpen(findings),
      OTHER_STATES.map(([state, heading]) => {
        const { count, list } = listed(state);
        return count > 0 && [el("h2", {}, `${heading} (${count})`), list];
      }),
      el("h2", {}, `Trends (${series.length})`),
      grid,
      inBatches(grid, series, 48, (entry) => trendCard(entry, hasScopes ? scopeText(entry.where) : ""), "trends"),
    ];
  });
  const title = projects.slice(0, 5).map((project) => project.name);
  return [el("h1", {}, title.join(", ") || query.project), body];
}
