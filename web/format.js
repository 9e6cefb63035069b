// Numbers and commits in words, as the terminal report has them. A spec holds these against util/units.lua.

/** @type {Map<string, [number, string][]>} */
const SCALES = new Map([
  [
    "s",
    [
      [1, " s"],
      [1e-3, " ms"],
      [1e-6, " µs"],
      [1e-9, " ns"],
      [1e-12, " ps"],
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

/**
 * As C's printf rounds: a tie goes to the even digit, and in JavaScript it goes up.
 * @type {(size: number, decimals: number) => string}
 */
function fixed(size, decimals) {
  const exact = size.toFixed(decimals + 60);
  const isEvenTie = /[02468]\.?50{59}$/.test(exact);
  return isEvenTie ? exact.slice(0, -60).replace(/\.$/, "") : size.toFixed(decimals);
}

/** @param {number} size */
function fewDigits(size) {
  const exact = size.toExponential(62);
  const [digits, power] = (/[02468]50{59}e/.test(exact) ? exact.replace(/50{59}e/, "e") : size.toExponential(2)).split(
    "e",
  );
  if (size >= 1e9 || (size > 0 && Number(power) < -4))
    return `${Number(digits)}e${power[0]}${power.slice(1).padStart(2, "0")}`;
  if (size >= 99.95 || size % 1 === 0) return fixed(size, 0);
  const rounded = fixed(size, 2 - Number(power));
  return size < 0.001 ? rounded.replace(/0+$/, "") : rounded;
}

/** @type {(value: number | undefined, unit: string, spell?: (size: number) => string) => string} */
function amount(value, unit, spell = fewDigits) {
  if (typeof value !== "number") return "-";
  const [sign, whole] = [value < 0 ? "-" : "", Math.abs(value)];
  if (unit === "ratio") return `${sign}${spell === fewDigits ? fixed(whole * 100, 1) : spell(whole * 100)}%`;
  const above = unit.split("/")[0];
  const scales = SCALES.get(above) ?? PLAIN;
  const [size, name] = scales.find(([size]) => (whole || 1) >= size * 0.9995) ?? scales[scales.length - 1];
  const rest = SCALES.has(above) ? unit.slice(above.length) : unit && unit !== "count" ? ` ${unit}` : "";
  return `${sign}${spell(whole / size)}${name}${rest}`;
}

/**
 * An axis needs more digits, to tell its ticks apart.
 * @type {(value: number, unit: string) => string}
 */
const tickText = (value, unit) => amount(value, unit, (size) => String(Number(size.toPrecision(5))));

/** @param {string} word */
const shellWord = (word) => (/^[\w.,:/@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {string | undefined} verdict */
const tone = (verdict) =>
  ({ regressed: "worse", open: "worse", suspected: "doubtful", improved: "better", fixed: "better" })[verdict ?? ""] ??
  "faint";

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

/** @param {Named} commit */
function commitLine(commit) {
  const href = webUrl(commit.url) ?? address(`result/${commit.result}`);
  return [
    el("a", { href }, commit.title),
    commit.subject && ` ${commit.subject}`,
    commit.author && el("span", { class: "faint" }, ` by ${commit.author}`),
  ];
}

/** @type {(name: string, result: Result) => Named} */
const commitOf = (name, result) => ({
  ...result.commit_info,
  result: name,
  title: titleOf(result),
  url: result.commit_url,
});
