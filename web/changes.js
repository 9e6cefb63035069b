// The changes between two results that bench has not compared. The interval is the one that the
// judge gave each series. Without one there is a change, but no verdict.

/** @type {(base: Case, head: Case, metric: string, series?: SeriesEntry & Noise & { half?: number }) => Row} */
function changeOf(base, head, metric, series) {
  const [old, own] = [base.metrics[metric], head.metrics[metric]];
  const [before, after] = [center(old), center(own)];
  const change = before > 0 && after >= 0 ? after / before - 1 : undefined;
  /** @type {Row} */
  const row = {
    case: head.name,
    metric,
    unit: own.unit,
    base: before,
    head: after,
    watched: series?.watched,
    verdict: "not judged",
    reason: "there is too little history",
  };
  if (old.unit !== own.unit) return { ...row, base: undefined, reason: "the unit changed" };
  if (base.fingerprint !== head.fingerprint || (metric.includes("[") && base.numbering !== head.numbering)) {
    return { ...row, reason: "the command, dataset, build settings or opcode numbers differ" };
  }
  Object.assign(row, { change, difference: after - before });
  if (series?.half === undefined || (series.relative && !(before > 0 && after > 0))) return row;
  const { relative, half } = series;
  const moved = relative ? Math.log(after / before) : after - before;
  const { value, unit } = series.threshold;
  const smaller = Math.min(Math.abs(before), Math.abs(after));
  const least = Math.max(unit === "%" ? value * smaller : value, series.least ?? 0);
  const tolerance = relative ? Math.log1p(least / smaller) : least;
  const isRare = Math.min(old.events ?? Infinity, own.events ?? Infinity) < (series.events ?? 0);
  const ends = [moved - half, moved + half];
  row.interval = relative ? ends.map(Math.expm1) : before > 0 ? ends.map((end) => end / before) : undefined;
  row.difference_interval = relative ? undefined : ends;
  row.reason = "against the series' own spread";
  if (Math.abs(moved) + half <= tolerance) return { ...row, verdict: "unchanged" };
  if (Math.abs(moved) <= half || Math.abs(moved) < tolerance || !series.better || isRare)
    return { ...row, verdict: "inconclusive" };
  return {
    ...row,
    interesting: series.watched,
    verdict: moved > 0 === (series.better === "lower") ? "regressed" : "improved",
  };
}

/** @type {(base: Result, head: Result, index: Index) => Promise<Row[]>} */
async function changesOf(base, head, index) {
  const scope = index.scopes.findIndex((one) => scopeText(one) === scopeText(head));
  /** @type {[Record<string, Noise>, Commit[]]} */
  const [noises, timeline] = await Promise.all([load("noise"), scope < 0 ? [] : load(`timeline-${scope}`)]);
  const place = timeline.findIndex((commit) => commitKey(commit) === (base.commit ?? titleOf(base)));
  /** @param {SeriesEntry} entry */
  const withNoise = (entry) => {
    const noise = noises[entry.id];
    return { ...entry, ...noise, half: noise.halves[noise.places.findIndex((other) => other <= place)] };
  };
  const own = index.series.filter((entry) => entry.scope === scope);
  const series = new Map(own.map((entry) => [`${entry.case}\0${entry.metric}`, withNoise(entry)]));
  const before = new Map(base.cases.map((one) => [one.name, one]));
  const names = new Set(head.cases.map((one) => one.name));
  /** @type {(one: Case, verdict: string) => Row} */
  const whole = (one, verdict) => ({
    case: one.name,
    unit: "",
    verdict,
    watched: true,
    reason: one.failure?.message ?? "",
  });
  const rows = head.cases.flatMap((one) => {
    const old = before.get(one.name);
    if (one.status !== "ok") return one.status === "skipped" ? [] : [whole(one, "failed")];
    if (old?.status !== "ok") return [whole(old ? { ...one, failure: old.failure } : one, "added")];
    const isTimed = (/** @type {string} */ metric) =>
      (one.timing !== false && old.timing !== false) || !/^s$|^cores$|\/s$/.test(one.metrics[metric].unit);
    const shared = Object.keys(one.metrics).filter((metric) => Object.hasOwn(old.metrics, metric) && isTimed(metric));
    return shared.map((metric) => changeOf(old, one, metric, series.get(`${one.name}\0${metric}`)));
  });
  return rows.concat(base.cases.filter((one) => !names.has(one.name)).map((one) => whole(one, "removed")));
}
