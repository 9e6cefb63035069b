// A table that sorts by any column.

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} items
 * @param {string} [key] under which the URL keeps the order
 */
function table(columns, items, key = "sort") {
  const whole = el("div");
  const draw = () => {
    const order = place().query[key] ?? "";
    const sort = columns.find((column) => column.name === order.replace(/^-/, ""))?.sort;
    const sign = order.startsWith("-") ? -1 : 1;
    const sorted = sort
      ? items.toSorted((a, b) => sign * (Number(sort(a) > sort(b)) - Number(sort(a) < sort(b))))
      : items;
    const heads = columns.map(({ name, style, sort }, index) => {
      const onclick = () => {
        remember({ [key]: order === `-${name}` ? name : `-${name}` });
        draw();
        whole.querySelectorAll("th")[index].querySelector("button")?.focus();
      };
      const [direction, arrow] = { [name]: ["ascending", " ↑"], [`-${name}`]: ["descending", " ↓"] }[order] ?? [];
      return el(
        "th",
        { scope: "col", class: style, "aria-sort": direction },
        sort ? el("button", { type: "button", onclick }, name, arrow) : name,
      );
    });
    const body = el("tbody");
    const more = inBatches(
      body,
      sorted,
      100,
      (item) =>
        el(
          "tr",
          {},
          columns.map(({ cell, style }) => el("td", { class: style }, cell(item))),
        ),
      key,
    );
    whole.replaceChildren(
      el("div", { class: "card scroll", tabindex: 0 }, el("table", {}, el("thead", {}, el("tr", {}, heads)), body)),
      more,
    );
  };
  draw();
  return whole;
}
