// Small pictures, drawn as SVG.

/** @param {number[]} heights from 0 to 99 */
function spark(heights) {
  const all = heights.length > 1 ? heights : [0, 0];
  const lift = (100 - Math.max(...all)) / 2;
  const points = all.map((height, index) => `${(index * 100) / (all.length - 1)},${100 - height - lift}`).join(" ");
  return shape(
    "svg",
    { class: "spark", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    shape("polyline", { points }),
  );
}

/**
 * A change and its interval, on a scale where twice and half are equally far from the middle.
 * @param {Row} row
 * @param {number} reach the log ratio at either end
 */
function intervalPlot(row, reach) {
  if (typeof row.change !== "number") return "";
  /** @param {number} change */
  const at = (change) => `${50 + 50 * Math.max(-1, Math.min(1, Math.log(Math.max(1 + change, 1e-9)) / reach))}%`;
  const [low, high] = row.interval ?? [row.change, row.change];
  return shape(
    "svg",
    { class: `interval ${tone(row.status === "new" ? row.verdict : "")}`, "aria-hidden": "true" },
    shape("line", { class: "axis", x1: "50%", x2: "50%", y1: "0%", y2: "100%" }),
    shape("line", { x1: at(low), x2: at(high), y1: "50%", y2: "50%" }),
    shape("circle", { cx: at(row.change), cy: "50%", r: 3 }),
  );
}

/**
 * Every run as a dot, with a bar at the median.
 * @param {[string, number[]][]} lists
 * @param {string} unit
 */
function distributions(lists, unit) {
  const all = lists.flatMap(([, values]) => values);
  const least = all.reduce((a, b) => Math.min(a, b));
  const most = all.reduce((a, b) => Math.max(a, b));
  /** @param {number} value */
  const at = (value) => `${most > least ? (100 * (value - least)) / (most - least) : 50}%`;
  const rows = lists.map(([name, values]) => {
    const stride = Math.ceil(values.length / 1000);
    const dots = values
      .filter((_, index) => index % stride === 0)
      .map((value, index) => shape("circle", { cx: at(value), cy: `${20 + ((30 + index * 37) % 61)}%`, r: 4 }));
    const middle = median(values);
    const words = `${values.length} ${values.length === 1 ? "run" : "runs"}, median ${amount(middle, unit)}`;
    return [
      el("div", {}, name, el("div", { class: "faint" }, `n = ${values.length}`)),
      shape(
        "svg",
        { class: "strip", role: "img", "aria-label": words },
        dots,
        shape("line", { class: "median", x1: at(middle), x2: at(middle), y1: "5%", y2: "95%" }),
      ),
    ];
  });
  return el(
    "div",
    { class: "card strips" },
    rows,
    el("div", { class: "ends faint" }, el("span", {}, amount(least, unit)), el("span", {}, amount(most, unit))),
  );
}
