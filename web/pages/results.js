// The list of results.

async function resultsPage() {
  /** @type {Listing[]} */
  const listings = (await load("results")).listings.filter((/** @type {Listing} */ one) => one.role === "head");
  /** @type {(name: string, field: keyof Listing) => Column<Listing>} */
  const plain = (name, field) => ({ name, sort: (one) => one[field] ?? "", cell: (one) => String(one[field] ?? "") });
  /** @type {Column<Listing>[]} */
  const columns = [
    { name: "Result", sort: titleOf, cell: (one) => el("a", { href: address(`result/${one.id}`) }, titleOf(one)) },
    { ...plain("Subject", "subject"), style: "wide" },
    {
      name: "Status",
      sort: (one) => one.status,
      cell: (one) => (one.status === "ok" ? "ok" : el("span", { class: "worse" }, `✕ ${one.status}`)),
    },
    { name: "Date", sort: (one) => one.date, cell: (one) => one.date.slice(0, 16).replace("T", " ") },
    plain("Project", "project"),
    plain("Variant", "variant"),
    plain("Environment", "environment"),
    { name: "Changes", cell: (one) => el("a", { href: address("compare", { head: one.id }) }, "compare") },
  ];
  return [
    el("h1", {}, "Results"),
    searchable(listings, (matches) =>
      table(
        columns,
        listings.filter((one) =>
          matches(one, `${listingText(one, true)} ${one.project} ${one.id} ${one.commit_sha} ${one.date}`),
        ),
      ),
    ),
  ];
}
