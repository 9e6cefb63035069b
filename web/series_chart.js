// The chart of a series, with its marks and its readout.

/** @typedef {{ value: number, level: number, low: number, high: number }} ChartPoint */

/**
 * The spread is scaled with its point.
 * @param {ChartPoint | undefined} point
 */
function bandOf(point) {
  if (!point) return [null, null, null];
  const scale = point.level === point.value ? 1 : point.level / point.value;
  return [point.low * scale, point.level, point.high * scale];
}

/** @type {(point: ChartPoint | undefined, unit: string) => string} */
function pointText(point, unit) {
  if (!point) return "-";
  const [value, level, low, high] = [point.value, point.level, point.low, point.high].map((y) => amount(y, unit));
  const notes = [value !== level && `measured as ${value}`, point.low < point.high && `middle half ${low} to ${high}`];
  return notes.some(Boolean) ? `${level} (${notes.filter(Boolean).join(", ")})` : level;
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
  const last = commits.length - 1;
  const ends = [query.from, query.to].map((key) => commits.findIndex((commit) => commitKey(commit) === key));
  let view = ends[0] >= 0 && ends[1] > ends[0] ? ends : [0, last];
  let selected = view[1];
  let [isPicked, isTouch] = [false, false];
  /** @param {number} x */
  const select = (x) => {
    selected = Math.max(0, Math.min(last, x));
    const commit = commits[selected];
    const values = points[selected].map((point) => pointText(point, unit));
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
  const noteView = (from, to) => {
    view = [Math.max(0, Math.round(from)), Math.min(last, Math.round(to))];
    const [first, final] = view.map((x) => commitKey(commits[x]));
    remember(view[0] === 0 && view[1] === last ? { from: "", to: "" } : { from: first, to: final });
    select(Math.max(view[0], Math.min(view[1], selected)));
  };
  /** @param {number} x */
  const pick = (x) => {
    isPicked = true;
    select(x);
  };
  const drawn = drawChart(
    box,
    points.map((column, x) => [x, ...column.map(bandOf)]),
    { unit, ...namedAxis(commits.map((commit) => commit.title)) },
    {
      customBars: true,
      logscale: Boolean(query.log),
      dateWindow: view[0] > 0 || view[1] < last ? view : null,
      underlayCallback: markPainter(marks),
      highlightCallback: (/** @type {Event} */ _, /** @type {number} */ x) => select(x),
      // A finger has no hover, so its tap only selects.
      pointClickCallback: () => isTouch || open(),
      zoomCallback: noteView,
    },
  );
  /** @type {(start: number, width: number) => Promise<void>} */
  const showFrom = async (start, width) => {
    const from = Math.max(0, Math.min(last - width, start));
    noteView(from, from + width);
    const chart = await drawn;
    chart?.updateOptions({ dateWindow: view });
    chart?.setSelection(selected);
  };
  /** @param {number} factor */
  const zoom = (factor) => {
    const width = Math.min(last, Math.max(2, Math.round((view[1] - view[0]) * factor)));
    // Of a whole history, the end matters most. A view that someone chose keeps its middle.
    const middle = isPicked || view[1] === last ? selected : (view[0] + view[1]) / 2;
    return showFrom(Math.round(middle - width / 2), width);
  };
  /** @param {number} by */
  const move = (by) => {
    pick(selected + by);
    const width = view[1] - view[0];
    return showFrom(Math.max(selected - width, Math.min(selected, view[0])), width);
  };
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    "+": () => zoom(0.5),
    "-": () => zoom(2),
    Enter: open,
  };
  box.addEventListener("keydown", (event) => event.altKey || event.ctrlKey || event.metaKey || keys[event.key]?.());
  box.addEventListener("pointerdown", (event) => {
    isTouch = event.pointerType !== "mouse";
  });
  box.addEventListener("click", async (event) => {
    const chart = await drawn;
    if (!isTouch || !chart) return;
    pick(Math.round(chart.toDataXCoord(event.clientX - box.getBoundingClientRect().left)));
    chart.setSelection(selected);
  });
  select(selected);
  const buttons = Object.entries({ "Zoom in": 0.5, "Zoom out": 2, "Show all": commits.length }).map(([words, factor]) =>
    el("button", { type: "button", onclick: () => zoom(factor) }, words),
  );
  return [
    el(
      "div",
      { class: "controls" },
      buttons,
      toggle("Log scale", "log", Boolean(query.log), query.log ? "" : "1"),
      el(
        "span",
        { class: "faint" },
        matchMedia("(hover: hover)").matches
          ? "Drag to zoom. Click a point for its commit."
          : "Tap a point to read it.",
      ),
    ),
    el("div", { class: "card" }, box, readout),
  ];
}
