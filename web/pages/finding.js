// One finding: what moved, where, whether that was confirmed, and why.

/** @param {Finding} finding */
function whereSection(finding) {
  /** @param {string} point */
  const link = (point) => {
    const short = /^[\da-f]{13,}$/.test(point) ? point.slice(0, 9) : point;
    const href = finding.commit_site && webUrl(finding.commit_site + encodeURIComponent(point));
    return href ? el("a", { href }, short) : el("code", {}, short);
  };
  const [good, bad] = finding.range;
  const items = finding.commits?.map((one) =>
    el(
      "li",
      {},
      link(one.commit),
      ` ${one.subject ?? ""}`,
      one.author && el("span", { class: "faint" }, ` by ${one.author}`),
    ),
  );
  return [
    el("h2", {}, "Where"),
    finding.is_creep
      ? el("p", {}, "It grew little by little between ", link(good), " and ", link(bad), ". No one commit stands out.")
      : el(
          "p",
          {},
          "The last point before the change is ",
          link(good),
          ", and the first one with it is ",
          link(bad),
          ".",
        ),
    items && [el("p", {}, "It is among these commits:"), el("ol", { class: "candidates" }, items)],
    finding.has_unlisted_commits && [
      el("p", {}, "This lists the commits between them:"),
      el("pre", { class: "card" }, `git log --first-parent --oneline ${shellWord(`${good}..${bad}`)}`),
    ],
  ];
}

/** @param {FindingRow} row */
const evidenceOf = (row) =>
  row.is_confirmed
    ? "Confirmed by a second measurement."
    : row.kind === "compared"
      ? "Compared once."
      : "Seen in the history, and not measured again.";

/** @type {(query: Record<string, string>, name: string) => Promise<Child>} */
async function findingPage(query, name) {
  const index = await loadIndex();
  const all = index.findings;
  const entry =
    all.find((one) => one.name === name) ??
    all.find((one) => one.id === name && (!query.project || one.project === query.project));
  if (!entry) throw new Error("There is no such finding now. Later results may have withdrawn it.");
  /** @type {Finding} */
  const finding = await load(`finding-${entry.name}`);
  const hasScopes = new Set(finding.rows.map(scopeText)).size > 1;
  /** @param {FindingRow} row */
  const nameOf = (row) => [
    el(
      "a",
      { href: address(`series/${finding.marks[finding.rows.indexOf(row)].series}`) },
      el("b", {}, row.words.metric),
      " ",
      row.case,
    ),
    hasScopes && ` (${row.variant} on ${row.environment})`,
    " · ",
    el(
      "a",
      { href: address("compare", { base: row.sides[0], head: row.sides[1], case: row.case, metric: row.metric }) },
      "compare",
    ),
    el("div", { class: "faint" }, evidenceOf(row)),
  ];
  return [
    el("h1", {}, finding.place),
    el(
      "p",
      {},
      el("b", { id: "state", class: tone(finding.state) }, finding.state),
      el("span", { class: "faint" }, ` · ${finding.project} · ${finding.date.slice(0, 10)} · ${finding.id}`),
    ),
    finding.remark && el("p", {}, finding.remark),
    finding.acceptor && el("p", { id: "acceptor", class: "faint" }, `It was ${finding.acceptor}.`),
    el("h2", {}, "What moved"),
    rowsTable(finding.rows, nameOf, (row) => (row.state === "open" ? "regressed" : row.state)),
    finding.explanations.map(explanationSection),
    whereSection(finding),
    finding.state === "open" &&
      finding.repeat_command && [el("h2", {}, "To repeat it"), el("pre", { class: "card" }, finding.repeat_command)],
    acceptSection(finding, index.is_live),
  ];
}
