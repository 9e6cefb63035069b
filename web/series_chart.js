// The chart of a series, with its marks and its readout.

/** @typedef {{ value: number, level: number, low: number, high: number, since?: string }} ChartPoint since: the commit that its value is carried over from */

const MOST_DOTS = 120;

/**
 * The spread is scaled with its point. A log scale has no place for zero.
 * @type {(point: ChartPoint | undefined, isLog: boolean) => (number | null)[]}
 */
function bandOf(point, isLog) {
  if (!point || (isLog && point.level <= 0)) return [null, null, null];
  const scale = point.level === point.value ? 1 : point.level / point.value;
  return [isLog && point.low <= 0 ? point.level : point.low * scale, point.level, point.high * scale];
}

/** @type {(point: ChartPoint | undefined, unit: string) => string} */
function pointText(point, unit) {
  if (!point) return "-";
  const [value, level, low, high] = [point.value, point.level, point.low, point.high].map((y) => amount(y, unit));
  if (point.since) return `${level} (unaffected, so carried over from ${point.since})`;
  const notes = [value !== level && `measured as ${value}`, point.low < point.high && `middle half ${low} to ${high}`];
  return notes.some(Boolean) ? `${level} (${notes.filter(Boolean).join(", ")})` : level;
}

/**
 * A value that was carried over is hollow.
 * @param {(ChartPoint | undefined)[][]} points
 */
function pointPainter(points) {
  const paper = colour("card");
  /** @type {(chart: any, line: string, canvas: CanvasRenderingContext2D, x: number, y: number, ink: string, size: number, row: number) => void} */
  return (chart, line, canvas, x, y, ink, size, row) => {
    const isCarried = points[row][chart.indexFromSetName(line) - 1]?.since;
    Object.assign(canvas, { fillStyle: isCarried ? paper : ink, strokeStyle: ink, lineWidth: 1.2 });
    canvas.setLineDash([]);
    canvas.beginPath();
    canvas.arc(x, y, size, 0, 2 * Math.PI);
    canvas.fill();
    canvas.stroke();
  };
}

/** @param {Mark[]} marks */
function markPainter(marks) {
  const colours = new Map([
    ["worse", colour("bad")],
    ["better", colour("good")],
    ["faint", colour("faint")],
    ["doubtful", colour("second")],
  ]);
  /** @type {(canvas: CanvasRenderingContext2D, area: { x: number, y: number, w: number, h: number }, chart: any) => void} */
  return (canvas, area, chart) => {
    canvas.save();
    canvas.beginPath();
    canvas.rect(area.x, area.y, area.w, area.h);
    canvas.clip();
    canvas.setLineDash([3, 4]);
    Object.assign(canvas, { font: "13px sans-serif", textAlign: "center" });
    for (const mark of marks) {
      const x = chart.toDomXCoord(mark.x);
      canvas.fillStyle = canvas.strokeStyle = colours.get(mark.tone) ?? "";
      if (mark.span) {
        const [left, right] = mark.span.map((end) => chart.toDomXCoord(end));
        canvas.globalAlpha = 0.15;
        canvas.fillRect(left, area.y, right - left, area.h);
        canvas.globalAlpha = 1;
        continue;
      }
      canvas.beginPath();
      canvas.moveTo(x, area.y + 16);
      canvas.lineTo(x, area.y + area.h);
      canvas.stroke();
      canvas.fillText(mark.sign, x, area.y + 12);
    }
    canvas.restore();
  };
}

/** @type {(commit: Commit, values: string[], marks: Mark[]) => HTMLElement[]} */
const readoutLines = (commit, values, marks) => [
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
    marks.map((mark) => el("span", { class: mark.tone }, ` · ${mark.sign} ${mark.words}`)),
    " · ",
    el("a", { href: address(`result/${commit.result}`) }, "result"),
  ),
];

/** @type {(points: (ChartPoint | undefined)[][], query: Record<string, string>) => { isLog: boolean, remark?: string }} */
function scaleOf(points, query) {
  const levels = points.flat().flatMap((point) => point?.level ?? []);
  const lost = levels.filter((level) => level <= 0).length;
  if (!query.log || !lost) return { isLog: Boolean(query.log) };
  if (lost === levels.length) return { isLog: false, remark: "No value is above zero, so the scale stays linear." };
  return { isLog: true, remark: `The log scale leaves out ${lost} of the values, which are zero or less.` };
}

/**
 * The chart, which the mouse, a finger and the keyboard can all read and zoom.
 * @type {(points: (ChartPoint | undefined)[][], commits: Commit[], marks: Mark[], unit: string, query: Record<string, string>) => Child}
 */
function seriesChart(points, commits, marks, unit, query) {
  const readout = el("div", { class: "readout", "aria-live": "polite" });
  const box = el("div", {
    id: "chart",
    class: "chart",
    tabindex: 0,
    role: "application",
    "aria-label": "Chart. Arrows move, plus and minus zoom, Enter opens the commit.",
  });
  const [last, { path }, { isLog, remark }] = [commits.length - 1, place(), scaleOf(points, query)];
  let view = viewOf(query, commits);
  let [isPicked, isTouch, hovering] = [Boolean(query.at), false, 0];
  const read = () => {
    const { at } = view;
    const here = marks.filter(({ x, span }) => (span ? span[0] < at && at <= span[1] : x === at));
    const values = points[at].map((point) => pointText(point, unit));
    readout.replaceChildren(...readoutLines(commits[at], values, here));
  };
  const note = () => box.isConnected && place().path === path && remember(queryOf(view, commits));
  const axes = () => ({
    dateWindow: windowOf(view),
    valueRange: view.values ?? null,
    yRangePad: view.values ? 0 : 22,
    drawPoints: view.to - view.from < MOST_DOTS,
  });
  /** @param {SeriesView} next */
  const show = async (next) => {
    view = next;
    note();
    read();
    const chart = await drawn;
    chart?.updateOptions(axes());
    chart?.setSelection(view.at);
  };
  const followDrag = async () => {
    const chart = await drawn;
    await show(draggedView(view, chart.xAxisRange(), chart.isZoomed("y") ? chart.yAxisRange() : undefined, last));
  };
  const open = () => location.assign(webUrl(commits[view.at].url) ?? address(`result/${commits[view.at].result}`));
  const drawn = drawChart(
    box,
    points.map((column, x) => [x, ...column.map((point) => bandOf(point, isLog))]),
    { unit, ...namedAxis(commits.map((commit) => commit.title)) },
    {
      ...axes(),
      customBars: true,
      logscale: isLog,
      underlayCallback: markPainter(marks),
      drawPointCallback: pointPainter(points),
      highlightCallback: (/** @type {Event} */ _, /** @type {number} */ x) => {
        view = { ...view, at: clamped(x, view.from, view.to) };
        read();
        // Browsers limit how often an address may change.
        clearTimeout(hovering);
        hovering = setTimeout(note, 150);
      },
      // A finger has no hover, so its tap only selects.
      pointClickCallback: () => isTouch || open(),
      zoomCallback: followDrag,
      hideOverlayOnMouseOut: false,
    },
  );
  drawn.then((chart) => chart?.setSelection(view.at));
  /** @param {number} factor */
  const zoom = (factor) => {
    const width = Math.min(last, Math.max(2, Math.round(Math.max(1, view.to - view.from) * factor)));
    // Of a whole history, the end matters most. A view that someone chose keeps its middle.
    const middle = isPicked || view.to === last ? view.at : (view.from + view.to) / 2;
    return show(
      movedView({ ...view, values: factor > 1 ? undefined : view.values }, Math.round(middle - width / 2), width, last),
    );
  };
  /** @param {number} x */
  const pick = (x) => {
    isPicked = true;
    const [at, width] = [clamped(x, 0, last), view.to - view.from];
    return show(movedView({ ...view, at }, clamped(view.from, at - width, at), width, last));
  };
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowLeft: () => pick(view.at - 1),
    ArrowRight: () => pick(view.at + 1),
    "+": () => zoom(0.5),
    "-": () => zoom(2),
    Enter: open,
  };
  box.addEventListener("keydown", (event) => event.altKey || event.ctrlKey || event.metaKey || keys[event.key]?.());
  box.addEventListener("pointerdown", (event) => {
    isTouch = event.pointerType !== "mouse";
    // The library pans while one of these keys is held, and does not say when it is done.
    if (event.shiftKey || event.altKey) addEventListener("mouseup", followDrag, { once: true });
  });
  box.addEventListener("click", async (event) => {
    const chart = await drawn;
    if (isTouch && chart) pick(Math.round(chart.toDataXCoord(event.clientX - box.getBoundingClientRect().left)));
  });
  read();
  const buttons = Object.entries({ "Zoom in": 0.5, "Zoom out": 2, "Show all": last + 2 }).map(([words, factor]) =>
    el("button", { type: "button", onclick: () => zoom(factor) }, words),
  );
  const advice = matchMedia("(hover: hover)").matches
    ? "Drag to zoom, and hold Shift to pan. Click a point for its commit."
    : "Tap a point to read it.";
  return [
    el(
      "div",
      { class: "controls" },
      buttons,
      toggle("Log scale", "log", Boolean(query.log), query.log ? "" : "1"),
      el("span", { class: "faint" }, advice),
    ),
    el("div", { class: "card" }, box, readout),
    remark && el("p", { class: "faint" }, remark),
  ];
}
