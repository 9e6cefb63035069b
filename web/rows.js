// Rows, failures and explanations, which bench has judged and put into words already.

/**
 * @template {Row} T
 * @param {T[]} rows
 * @param {(row: T) => Child} nameOf
 * @param {(row: T) => string} verdictOf
 */
function rowsTable(rows, nameOf, verdictOf) {
  const reach = rows.reduce(
    (most, row) => Math.max(most, Math.abs(Math.log(Math.max(1 + (row.change ?? 0), 0.1))) * 1.2),
    0.05,
  );
  /** @param {T} row */
  const why = (row) =>
    (["new", "suspected", "refuted"].includes(row.status) || row.verdict === "regressed") &&
    [row.reason, row.related].map((words) => words && el("div", { class: "faint" }, words));
  /** @type {Column<T>[]} */
  const columns = [
    { name: "Case", style: "wide", sort: (row) => `${row.case} ${row.metric}`, cell: (row) => [nameOf(row), why(row)] },
    { name: "Change", style: "number", sort: (row) => row.change ?? 0, cell: (row) => row.words.change },
    {
      name: "Verdict",
      sort: verdictOf,
      cell: (row) =>
        el("span", { class: tone(row.status === "new" ? verdictOf(row) : ""), title: row.reason }, verdictOf(row)),
    },
    { name: "Interval", cell: (row) => [row.words.interval, intervalPlot(row, reach)] },
    { name: "Base", style: "number", sort: (row) => row.base ?? 0, cell: (row) => row.words.base },
    { name: "Head", style: "number", sort: (row) => row.head ?? 0, cell: (row) => row.words.head },
  ];
  return table(columns, rows);
}

/** @type {(failure: Failure | undefined, name?: string) => Child} */
const failureCard = (failure, name) =>
  failure &&
  el(
    "div",
    { class: "card failure" },
    el("span", { class: "worse" }, `✕ ${name ? `${name}: ` : ""}${failure.message}`),
    failure.output && el("pre", {}, failure.output),
    failure.log && el("div", { class: "faint" }, `The whole log, on the machine that measured: ${failure.log}`),
  );

/** @param {string | undefined} path from a result, which may come from anyone */
const artifactUrl = (path = "") =>
  /^artifacts\/[^/.][^/]*\/[^/]+$/.test(path) && path.split("/").map(encodeURIComponent).join("/");

/** @param {Explanation} explanation */
function explanationSection({ causes, notes, flame_graph, ...row }) {
  /** @type {Column<string[]>[]} */
  const columns = [
    { name: "Difference", style: "number", cell: (cause) => cause[0] },
    { name: "Interval", cell: (cause) => cause[1] },
    { name: "Cause", style: "wide", cell: (cause) => el("b", {}, cause[2]) },
    { name: "Where", style: "wide", cell: (cause) => cause[3] },
  ];
  const src = artifactUrl(flame_graph);
  return [
    el("h2", {}, `Why ${row.case} ${row.metric} regressed`),
    causes.length > 0 && table(columns, causes, "causes"),
    notes.map((note) => el("p", { class: "faint" }, note)),
    src && flameGraph(src),
  ];
}
