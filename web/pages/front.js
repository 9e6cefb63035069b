// What needs attention, worst first, and then every trend.

/** @type {(concern: Concern, entry: SeriesEntry, scope: string) => HTMLElement} */
function concernItem(concern, entry, scope) {
  const step = concern.commits
    ? `Step in the ${concern.commits} commits up to `
    : concern.from
      ? "Step near "
      : "Step at ";
  const where = { step, creep: "Creep up to ", regression: "Regressed at " }[concern.kind];
  return el(
    "li",
    {},
    el("strong", { class: "worse" }, (concern.difference ?? 1) > 0 ? "▲ " : "▼ ", changeText(concern) || "limit"),
    el(
      "div",
      {},
      el("a", { href: address(`series/${entry.id}`) }, el("b", {}, entry.metric), " ", entry.case),
      el(
        "div",
        {},
        where,
        commitLine(concern),
        scope && el("span", { class: "faint" }, ` · ${scope}`),
        concern.base && [
          " · ",
          el(
            "a",
            {
              href: address("compare", {
                base: concern.base,
                head: concern.result,
                case: entry.case,
                metric: entry.metric,
              }),
            },
            "compare",
          ),
        ],
      ),
    ),
    spark(entry.spark),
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

async function frontPage() {
  /** @type {Index} */
  const index = await load("index");
  if (!index.series.length)
    return [el("h1", {}, "No history yet"), el("p", {}, "Run a recipe, or bring in results with bench import.")];
  const byId = new Map(index.series.map((entry) => [entry.id, entry]));
  const entryOf = (/** @type {Concern} */ concern) => /** @type {SeriesEntry} */ (byId.get(concern.series));
  const scopeOf = (/** @type {SeriesEntry} */ entry) =>
    index.scopes.length > 1 ? scopeText(index.scopes[entry.scope]) : "";
  const body = searchable(index.scopes, (matches) => {
    /** @type {(entry: SeriesEntry, more?: string) => boolean} */
    const isShown = (entry, more = "") =>
      matches(index.scopes[entry.scope], `${entry.case} ${entry.metric} ${scopeOf(entry)} ${more}`);
    const concerns = index.concerns.filter((one) =>
      isShown(entryOf(one), [one.commit, one.title, one.subject, one.author].join(" ")),
    );
    const series = index.series.filter((entry) => isShown(entry));
    const broken = index.scopes.filter((scope) => scope.last.failed && matches(scope, scopeText(scope)));
    const [list, grid] = [el("ol", { class: "card concerns" }), el("div", { class: "grid" })];
    return [
      broken.map(({ last, ...scope }) =>
        el(
          "p",
          { class: "worse" },
          `✕ The last result of ${scopeText(scope)} failed: `,
          el("a", { href: address(`result/${last.result}`) }, last.title),
        ),
      ),
      el(
        "h2",
        {},
        `Needs attention (${concerns.length}${index.concern_count > index.concerns.length ? `, of the worst ${index.concerns.length}` : ""})`,
      ),
      concerns.length
        ? [list, inBatches(list, concerns, 8, (one) => concernItem(one, entryOf(one), scopeOf(entryOf(one))))]
        : el("p", { class: "card" }, "✓ No regression is open."),
      el("h2", {}, `Trends (${series.length})`),
      grid,
      inBatches(grid, series, 48, (entry) => trendCard(entry, scopeOf(entry))),
    ];
  });
  return [el("h1", {}, [...new Set(index.scopes.map((scope) => scope.project))].slice(0, 5).join(", ")), body];
}
