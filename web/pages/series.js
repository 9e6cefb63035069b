// One series over commits, with others of its case laid over it.

/** @typedef {{ entry: SeriesEntry, data: Series, timeline: Commit[] }} Line */
/** @typedef {{ x: number, sign: string, tone: string, words: string, base?: string, head: string }} Mark */

/**
 * The commits of all lines. One that only a later line has goes after the commit before it there.
 * @param {Line[]} lines
 */
function sharedCommits(lines) {
  const [first, ...rest] = lines.map(({ timeline, data }) =>
    timeline.slice(timeline[data.places[0] - 1]?.failed ? 0 : data.places[0]),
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

/** @type {(line: Line, concerns: Concern[], xOf: (commit: Commit) => number) => Mark[]} */
function marksOf({ entry, data, timeline }, concerns, xOf) {
  const resultAt = (/** @type {number} */ point) => data.results[point] ?? timeline[data.places[point]]?.result;
  const lastOnLine = (/** @type {number} */ count) =>
    data.places.slice(0, count).findLastIndex((place) => !timeline[place].aside);
  /** @type {(step: Step, sign: string, words: string) => Mark} */
  const mark = (step, sign, words) => ({
    x: xOf(timeline[data.places[step.index - 1]]),
    sign,
    tone: tone(step.accepted ? "" : step.verdict),
    words: [
      words,
      changeText({ ...step, unit: entry.unit }),
      step.verdict,
      step.accepted && `(accepted: ${step.accepted})`,
    ]
      .filter(Boolean)
      .join(" "),
    base: resultAt(lastOnLine(step.index - 1)),
    head: resultAt(step.index - 1),
  });
  const failed = timeline.filter(({ failed }) => failed === true || failed?.includes(entry.case));
  const latest = concerns.filter((concern) => concern.series === entry.id && concern.kind === "regression");
  return [
    ...latest.map((one) =>
      mark({ ...one, index: lastOnLine(data.values.length) + 1 }, Number(one.difference) > 0 ? "▲" : "▼", "latest:"),
    ),
    ...data.steps.map((step) =>
      mark(
        step,
        Number(step.difference) > 0 ? "▲" : "▼",
        step.commits ? `step within ${step.commits} commits` : "step",
      ),
    ),
    ...data.creep.map((step) => mark(step, Number(step.difference) > 0 ? "↗" : "↘", "creep")),
    ...data.breaks.map((step) => mark(step, "‖", "break: the command, dataset, build settings or unit changed")),
    ...failed.map((commit) => ({
      x: xOf(commit),
      sign: "✕",
      tone: "worse",
      words: commit.failed === true ? "the build failed" : "it failed",
      head: commit.result,
    })),
  ]
    .filter((one) => one.x >= 0)
    .sort((a, b) => b.x - a.x);
}

/** @param {Mark[]} marks */
function markPainter(marks) {
  const colours = new Map([
    ["worse", colour("bad")],
    ["better", colour("good")],
    ["faint", colour("faint")],
  ]);
  /** @type {(canvas: CanvasRenderingContext2D, area: { y: number, h: number }, chart: any) => void} */
  return (canvas, area, chart) => {
    canvas.save();
    canvas.setLineDash([3, 4]);
    Object.assign(canvas, { font: "13px sans-serif", textAlign: "center" });
    for (const mark of marks) {
      const x = chart.toDomXCoord(mark.x);
      canvas.fillStyle = canvas.strokeStyle = colours.get(mark.tone) ?? "";
      canvas.beginPath();
      canvas.moveTo(x, area.y + 16);
      canvas.lineTo(x, area.y + area.h);
      canvas.stroke();
      canvas.fillText(mark.sign, x, area.y + 12);
    }
    canvas.restore();
  };
}

/** @type {(lines: Line[], commits: Commit[], xOf: (commit: Commit) => number) => any[][]} */
function chartRows(lines, commits, xOf) {
  /** @type {any[][]} */
  const rows = commits.map((_, x) => [x, ...lines.map(() => [null, null, null])]);
  lines.forEach(({ data, timeline }, column) => {
    data.values.forEach((value, point) => {
      const [low, high] = [data.low[point], data.high[point]];
      rows[xOf(timeline[data.places[point]])][column + 1] = [
        low === false ? value : low,
        value,
        high === false ? value : high,
      ];
    });
  });
  return rows;
}

/**
 * The chart, which the mouse, a finger and the keyboard can all read and zoom.
 * @type {(rows: any[][], commits: Commit[], marks: Mark[], unit: string, query: Record<string, string>) => Child}
 */
function seriesChart(rows, commits, marks, unit, query) {
  const readout = el("div", { class: "readout", "aria-live": "polite" });
  const box = el("div", {
    class: "chart",
    tabindex: 0,
    role: "application",
    "aria-label": "Chart. Arrows move, plus and minus zoom, Enter opens the commit.",
  });
  const last = commits.length - 1;
  let selected = last;
  /** @param {number} x */
  const select = (x) => {
    selected = Math.max(0, Math.min(last, x));
    const commit = commits[selected];
    const values = rows[selected]
      .slice(1)
      .map(
        ([low, value, high]) =>
          amount(value, unit, 4) + (low < high ? ` (middle half ${amount(low, unit)} to ${amount(high, unit)})` : ""),
      );
    const here = marks
      .filter((mark) => mark.x === selected)
      .map((mark) => el("span", { class: mark.tone }, ` · ${mark.sign} ${mark.words}`));
    readout.replaceChildren(
      el(
        "div",
        {},
        commitLine(commit),
        el("span", { class: "faint" }, ` · ${commit.date.slice(0, 10)}${commit.aside ? " · on another branch" : ""}`),
      ),
      el(
        "div",
        {},
        el("b", {}, values.join(" / ")),
        here,
        " · ",
        el("a", { href: address(`result/${commit.result}`) }, "result"),
      ),
    );
  };
  const open = () => location.assign(webUrl(commits[selected].url) ?? address(`result/${commits[selected].result}`));
  /** @type {(from: number, to: number) => void} */
  const zoomCallback = (from, to) => {
    const [first, final] = [commits[Math.max(0, Math.round(from))], commits[Math.min(last, Math.round(to))]];
    remember(from <= 0 && to >= last ? { from: "", to: "" } : { from: commitKey(first), to: commitKey(final) });
  };
  const ends = [query.from, query.to].map((key) => commits.findIndex((commit) => commitKey(commit) === key));
  const drawn = drawChart(
    box,
    rows,
    { unit, ...namedAxis(commits.map((commit) => commit.title)) },
    {
      customBars: true,
      logscale: Boolean(query.log),
      dateWindow: ends[0] >= 0 && ends[1] > ends[0] ? ends : null,
      underlayCallback: markPainter(marks),
      highlightCallback: (/** @type {Event} */ _, /** @type {number} */ x) => select(x),
      // A finger has no hover, so its tap only selects.
      pointClickCallback: () => matchMedia("(hover: hover)").matches && open(),
      zoomCallback,
    },
  );
  /** @param {number} factor */
  const zoom = async (factor) => {
    const chart = await drawn;
    const [from, to] = chart.getOption("dateWindow") ?? [0, last];
    const width = Math.min(last, Math.max(2, Math.round((to - from) * factor)));
    const start = Math.max(0, Math.min(last - width, selected - Math.round(width / 2)));
    chart.updateOptions({ dateWindow: [start, start + width] });
    zoomCallback(start, start + width);
  };
  /** @param {number} by */
  const move = async (by) => {
    select(selected + by);
    await zoom(1);
    (await drawn).setSelection(selected);
  };
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    "+": () => zoom(0.5),
    "-": () => zoom(2),
    Enter: open,
  };
  box.addEventListener("keydown", (event) => keys[event.key]?.());
  select(last);
  const buttons = Object.entries({ "Zoom in": 0.5, "Zoom out": 2, "Show all": commits.length }).map(([words, factor]) =>
    el("button", { type: "button", onclick: () => zoom(factor) }, words),
  );
  return [
    el(
      "div",
      { class: "controls" },
      buttons,
      toggle("Log scale", "log", Boolean(query.log), query.log ? "" : "1"),
      el("span", { class: "faint" }, "Drag to zoom. Click a point for its commit."),
    ),
    el("div", { class: "card" }, box, readout),
  ];
}

/** @type {(query: Record<string, string>, id: string) => Promise<Child>} */
async function seriesPage(query, id) {
  /** @type {Index} */
  const index = await load("index");
  const entry = index.series.find((one) => one.id === id);
  if (!entry) throw new Error("There is no such series.");
  const scopeOf = (/** @type {SeriesEntry} */ one) => index.scopes[one.scope];
  const kin = index.series.filter(
    (one) =>
      one !== entry &&
      one.case === entry.case &&
      one.metric === entry.metric &&
      one.unit === entry.unit &&
      scopeOf(one).project === scopeOf(entry).project,
  );
  const laid = kin.filter((one) => query.with?.includes(one.id));
  const lines = await Promise.all(
    [entry, ...laid].map(async (one) => ({
      entry: one,
      data: await load(`series-${one.id}`),
      timeline: await load(`timeline-${one.scope}`),
    })),
  );
  const commits = sharedCommits(lines);
  const places = new Map(commits.map((commit, x) => [commitKey(commit), x]));
  const xOf = (/** @type {Commit} */ commit) => places.get(commitKey(commit)) ?? -1;
  const marks = marksOf(lines[0], index.concerns, xOf);
  const nameOf = (/** @type {SeriesEntry} */ one) => `${scopeOf(one).variant} · ${scopeOf(one).environment}`;
  const overlays = kin.map((one) => {
    const after = laid.includes(one) ? laid.filter((other) => other !== one) : [...laid, one];
    return toggle(nameOf(one), "with", laid.includes(one), after.map((other) => other.id).join("."));
  });
  /** @type {Column<Mark>[]} */
  const columns = [
    { name: "What", cell: (mark) => el("span", { class: mark.tone }, `${mark.sign} ${mark.words}`) },
    { name: "Commit", style: "wide", cell: (mark) => commitLine(commits[mark.x]) },
    {
      name: "More",
      cell: ({ base, head }) =>
        el(
          "a",
          {
            href: base
              ? address("compare", { base, head, case: entry.case, metric: entry.metric })
              : address(`result/${head}`),
          },
          base ? "compare" : "result",
        ),
    },
  ];
  return [
    el("h1", {}, entry.metric),
    el(
      "p",
      {},
      entry.case,
      el("span", { class: "faint" }, ` · ${scopeText(scopeOf(entry))}`, entry.better && ` · ${entry.better} is better`),
    ),
    kin.length > 0 && el("div", { class: "controls" }, "Lay over it:", overlays),
    seriesChart(chartRows(lines, commits, xOf), commits, marks, entry.unit, query),
    laid.length > 0 && el("p", {}, legend(lines.map((line) => nameOf(line.entry)))),
    marks.length > 0 && [el("h2", {}, "Steps and failures"), table(columns, marks)],
  ];
}
