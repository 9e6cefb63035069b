// One series over commits, with others of its case laid over it.

/** @typedef {{ entry: PlacedSeries, data: Series, timeline: Commit[] }} Line */
/** @typedef {{ x: number, sign: string, tone: string, words: string, more?: [string, string], candidates?: Commit[], span?: number[] }} Mark */

/**
 * The commits of all lines. One that only a later line has goes after the commit before it there.
 * @param {Line[]} lines
 */
function sharedCommits(lines) {
  const [first, ...rest] = lines.map(({ timeline, data }) =>
    timeline.slice(data.places[0] - (timeline[data.places[0] - 1]?.failed ? 1 : 0)),
  );
  let all = first;
  for (const timeline of rest) {
    const known = new Set(all.map(commitKey));
    const others = timeline.filter((commit) => !known.has(commitKey(commit)));
    const byPosition = [...all, ...others].every((commit) => commit.position !== undefined);
    if (others.length)
      all = all
        .concat(others)
        .sort((a, b) => (byPosition ? Number(a.position) - Number(b.position) : a.date.localeCompare(b.date)));
  }
  return all;
}

/**
 * Failures in a row are one mark, or they would hide the line.
 * @type {(timeline: Commit[], name: string, xOf: (commit: Commit) => number) => Mark[]}
 */
function failureMarks(timeline, name, xOf) {
  /** @type {Commit[][]} */
  const runs = [[]];
  for (const commit of timeline) {
    if (commit.failed === true || commit.failed?.includes(name)) runs[runs.length - 1].push(commit);
    else runs.push([]);
  }
  return runs.flatMap((run) => {
    const last = run.at(-1);
    if (!last) return [];
    const words = last.failed === true ? "the build failed" : "it failed";
    return {
      x: xOf(last),
      sign: "✕",
      tone: "worse",
      words: run[1] ? `${words} in ${run.length} results in a row, from ${run[0].title}` : words,
      more: ["result", address(`result/${last.result}`, { case: name })],
      span: run[1] && [xOf(run[0]) - 0.5, xOf(last) + 0.5],
    };
  });
}

/**
 * Only a finding is coloured. A step that is part of none is shown as `bench history` has it.
 * @type {(line: Line, findings: FindingEntry[], xOf: (commit: Commit) => number) => Mark[]}
 */
function marksOf({ entry, data, timeline }, findings, xOf) {
  const onLine = data.places.filter((place) => !timeline[place].aside);
  /** @type {(place: number) => [string, string]} */
  const comparison = (place) => {
    const base = timeline[onLine.findLast((other) => other < place) ?? place].side;
    return [
      "compare",
      address("compare", { base, head: timeline[place].side, case: entry.case, metric: entry.metric }),
    ];
  };
  /** @param {Step} step */
  const candidatesOf = (step) =>
    step.is_creep ? [] : onLine.filter((place) => place >= step.start).slice(0, step.count);
  const steps = new Set(data.steps);
  const found = findings.flatMap((finding) =>
    finding.marks
      .filter((mark) => mark.series === entry.id)
      .map((mark) => {
        const own = timeline.findIndex((commit) => commit.result === mark.result || commitKey(commit) === mark.point);
        // A commit that only triage has measured is no point of the series.
        const place =
          own >= 0 ? own : (onLine.find((other) => timeline[other].date >= finding.date) ?? onLine.at(-1) ?? 0);
        const step = data.steps.find(
          (one) => one.is_rise === mark.is_rise && (one.place === place || candidatesOf(one).includes(place)),
        );
        if (step) steps.delete(step);
        return {
          x: xOf(timeline[place]),
          sign: mark.is_rise ? "▲" : "▼",
          tone: tone(mark.state),
          words: [`${mark.change || "limit"} ${mark.state}`, finding.remark].filter(Boolean).join(", "),
          more: /** @type {[string, string]} */ ([finding.id, address(`finding/${finding.name}`)]),
          candidates: step && candidatesOf(step).map((other) => timeline[other]),
        };
      }),
  );
  // A gap can begin before the first commit that is drawn, and end after the last.
  const gaps = data.gaps.map(({ range, words }) => {
    const [start, end] = range.map((point) => timeline.find((commit) => commitKey(commit) === point));
    const x = xOf(end ?? timeline[timeline.length - 1]);
    return { x, sign: "…", tone: "doubtful", words: `gap: ${words}`, span: [start ? xOf(start) : -1, end ? x : x + 1] };
  });
  return [
    ...found,
    ...gaps,
    ...[...steps].map((step) => ({
      x: xOf(timeline[step.place]),
      sign: (step.is_creep ? "↘↗" : "▼▲")[Number(step.is_rise)],
      tone: "faint",
      words: step.words,
      more: comparison(step.place),
      candidates: candidatesOf(step).map((place) => timeline[place]),
    })),
    ...data.breaks.map((place) => ({
      x: xOf(timeline[place]),
      sign: "‖",
      tone: "faint",
      words: "break: the command, dataset, build settings or unit changed",
      more: comparison(place),
    })),
    ...failureMarks(timeline, entry.case, xOf),
  ]
    .filter((one) => one.x >= 0)
    .sort((a, b) => b.x - a.x);
}

/**
 * A series names its commits by their places, which new results can shift.
 * @type {(entry: PlacedSeries, tries?: number) => Promise<Line>}
 */
async function loadLine(entry, tries = 3) {
  /** @type {[Series, { digest: string, commits: Commit[] }]} */
  const [data, timeline] = await Promise.all([load(`series-${entry.id}`), load(`timeline-${entry.scope}`)]);
  if (data.timeline === timeline.digest) return { entry, data, timeline: timeline.commits };
  if (tries === 0) throw new Error("New results keep coming in. Try again in a moment.");
  forgetData();
  return loadLine(entry, tries - 1);
}

/**
 * Each line's points by their x. As in `bench history`, a point that has a level is drawn there.
 * @type {(lines: Line[], commits: Commit[], xOf: (commit: Commit) => number) => (ChartPoint | undefined)[][]}
 */
function chartPoints(lines, commits, xOf) {
  const columns = commits.map(() => lines.map(() => /** @type {ChartPoint | undefined} */ (undefined)));
  lines.forEach(({ data, timeline }, line) => {
    data.values.forEach((value, point) => {
      const [low, high] = [data.low?.[point] ?? false, data.high?.[point] ?? false];
      columns[xOf(timeline[data.places[point]])][line] = {
        value,
        level: data.levels?.[point] ?? value,
        low: low === false ? value : low,
        high: high === false ? value : high,
      };
    });
    const byKey = new Map(timeline.map((commit) => [commitKey(commit), commit]));
    for (const { place, since } of data.carried) {
      const origin = byKey.get(since);
      const point = origin && columns[xOf(origin)]?.[line];
      if (point) columns[xOf(timeline[place])][line] = { ...point, since: origin.title };
    }
  });
  return columns;
}

/** @type {(query: Record<string, string>, id: string) => Promise<Child>} */
async function seriesPage(query, id) {
  const index = await loadIndex();
  const entry = index.series.get(id);
  if (!entry) throw new Error("There is no such series.");
  const kin = [...index.series.values()].filter(
    (one) =>
      one !== entry &&
      one.case === entry.case &&
      one.metric === entry.metric &&
      one.unit === entry.unit &&
      one.where.project === entry.where.project,
  );
  const laid = kin.filter((one) => query.with?.includes(one.id));
  const lines = await Promise.all([entry, ...laid].map((one) => loadLine(one)));
  const commits = sharedCommits(lines);
  const places = new Map(commits.map((commit, x) => [commitKey(commit), x]));
  const xOf = (/** @type {Commit} */ commit) => places.get(commitKey(commit)) ?? -1;
  const marks = marksOf(lines[0], (await loadIndex()).findings, xOf);
  const nameOf = (/** @type {PlacedSeries} */ one) => `${one.where.variant} · ${one.where.environment}`;
  const overlays = kin.map((one) => {
    const after = laid.includes(one) ? laid.filter((other) => other !== one) : [...laid, one];
    return toggle(nameOf(one), "with", laid.includes(one), after.map((other) => other.id).join("."));
  });
  /** @type {Column<Mark>[]} */
  const columns = [
    { name: "What", style: "wide", cell: (mark) => el("span", { class: mark.tone }, `${mark.sign} ${mark.words}`) },
    {
      name: "Commit",
      style: "wide",
      cell: ({ x, candidates = [] }) =>
        candidates.length > 1
          ? ["Any of these:", candidates.map((commit) => el("div", {}, commitLine(commit)))]
          : commitLine(commits[x]),
    },
    { name: "More", cell: ({ more }) => more && el("a", { href: more[1] }, more[0]) },
  ];
  return [
    el("h1", {}, entry.metric),
    el(
      "p",
      {},
      entry.case,
      el("span", { class: "faint" }, ` · ${scopeText(entry.where)}`, entry.better && ` · ${entry.better} is better`),
    ),
    kin.length > 0 && el("div", { class: "controls" }, "Lay over it:", overlays),
    seriesChart(chartPoints(lines, commits, xOf), commits, marks, entry.unit, query),
    lines.some((line) => line.data.levels) &&
      el(
        "p",
        { class: "faint" },
        "The line follows the changes that were measured in pairs, which leaves out the machine's drift.",
      ),
    lines.some((line) => line.data.carried.length) &&
      el("p", { class: "faint" }, "A hollow point was not measured: its commit could not affect this case."),
    laid.length > 0 && el("p", {}, legend(lines.map((line) => nameOf(line.entry)))),
    marks.length > 0 && [el("h2", {}, "Findings, steps, failures and gaps"), table(columns, marks)],
  ];
}
