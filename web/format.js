// Numbers and commits in words, as the terminal report has them.

/** @type {Map<string, [number, string][]>} */
const SCALES = new Map([
  [
    "s",
    [
      [1, " s"],
      [1e-3, " ms"],
      [1e-6, " µs"],
      [1e-9, " ns"],
    ],
  ],
  [
    "B",
    [
      [2 ** 40, " TiB"],
      [2 ** 30, " GiB"],
      [2 ** 20, " MiB"],
      [2 ** 10, " KiB"],
      [1, " B"],
    ],
  ],
]);
/** @type {[number, string][]} */
const PLAIN = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1, ""],
];

/** @type {(value: number | undefined, unit: string, digits?: number) => string} */
function amount(value, unit, digits = 3) {
  if (typeof value !== "number") return "–";
  if (unit === "ratio") return `${(value * 100).toFixed(digits - 2)}%`;
  const above = unit.split("/")[0];
  const scales = SCALES.get(above) ?? PLAIN;
  const [size, name] = scales.find(([size]) => (Math.abs(value) || 1) >= size * 0.9995) ?? scales[scales.length - 1];
  const number =
    Math.abs(value / size) >= 10 ** (digits - 1)
      ? Math.round(value / size)
      : Number((value / size).toPrecision(digits));
  const rest = SCALES.has(above) ? unit.slice(above.length) : unit && unit !== "count" ? ` ${unit}` : "";
  return `${number}${name}${rest}`;
}

/** @type {(value: number, digits: number) => string} */
const signed = (value, digits) => (value > 0 ? "+" : "") + value.toFixed(digits);

/** @param {number} change */
const percent = (change) => `${signed(change * 100, Math.abs(change) >= 1 ? 0 : 1)}%`;

/** @type {(difference: number, unit: string) => string} */
const differenceText = (difference, unit) =>
  unit === "ratio" ? `${signed(difference * 100, 1)}pt` : (difference > 0 ? "+" : "") + amount(difference, unit);

/** @param {Change} row */
function changeText({ unit, change, difference }) {
  if (typeof change === "number" && unit !== "ratio") return percent(change);
  return typeof difference === "number" ? differenceText(difference, unit) : "";
}

/** @param {string | undefined} verdict */
const tone = (verdict) => ({ regressed: "worse", failed: "worse", improved: "better" })[verdict ?? ""] ?? "faint";

/** @param {number[]} values */
function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** @param {Metric} metric */
const center = (metric) => metric.summary ?? median(metric.values);

/** @param {Scope} scope */
const scopeText = (scope) => `${scope.project} · ${scope.variant} · ${scope.environment}`;

/** @param {{ id: string, label?: string, commit?: string, commit_sha?: string }} result */
const titleOf = (result) => result.label ?? (result.commit ?? result.commit_sha ?? result.id).slice(0, 9);

/** @param {Commit} commit */
const commitKey = (commit) => commit.commit ?? commit.title;

/** @param {string | undefined} url from a result, which may come from anyone */
const webUrl = (url) => (/^https?:\/\//.test(url ?? "") ? url : undefined);

/** @param {Omit<Commit, "date">} commit */
function commitLine(commit) {
  const href = webUrl(commit.url) ?? address(`result/${commit.result}`);
  return [
    el("a", { href }, commit.title),
    commit.subject && ` ${commit.subject}`,
    commit.author && el("span", { class: "faint" }, ` by ${commit.author}`),
  ];
}

/** @type {(name: string, result: Result) => Omit<Commit, "date">} */
const commitOf = (name, result) => ({
  ...result.commit_info,
  result: name,
  title: titleOf(result),
  url: result.commit_url,
});
