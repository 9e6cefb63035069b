// Charts through dygraphs. It writes labels as HTML, so it is given only escaped text.

/** @type {any[]} those on the page, which listen to the window until they are destroyed */
const charts = [];

/** @param {string} name of a variable in the style sheet */
function colour(name) {
  const probe = document.body.appendChild(el("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/** @param {number} index */
const lineStyle = (index) => ({
  color: colour(["link", "second", "third", "good"][index % 4]),
  strokePattern: [[], [7, 3], [2, 3], [9, 3, 2, 3], [14, 4]][index % 5],
});

/** @param {string[]} names */
const legend = (names) =>
  names.map((name, index) => {
    const { color, strokePattern } = lineStyle(index);
    const line = shape("line", {
      x2: "100%",
      y1: "50%",
      y2: "50%",
      stroke: color,
      "stroke-dasharray": strokePattern.join(" "),
    });
    return el("span", { class: "key" }, shape("svg", { "aria-hidden": "true" }, line), name);
  });

/** @param {string} words */
const escaped = (words) => el("i", {}, words).innerHTML;

/**
 * Draws once the box is on the page, since it needs its size.
 * @param {HTMLElement} box
 * @param {any[][]} rows each an x, then a value for each line
 * @param {{ unit: string, label: (x: number) => string, ticker?: Function }} axes
 * @param {Record<string, unknown>} [options]
 * @returns {Promise<any>}
 */
async function drawChart(box, rows, { unit, label, ticker }, options = {}) {
  try {
    await once("dygraph.js", () => runScript("dygraph.js"));
  } catch (error) {
    box.replaceChildren(`The chart cannot be drawn. ${/** @type {Error} */ (error).message}`);
    return undefined;
  }
  await new Promise(requestAnimationFrame);
  if (!box.isConnected) return undefined;
  const labels = rows[0].map((_, index) => `line ${index}`);
  const chart = new Dygraph(box, rows, {
    labels,
    series: Object.fromEntries(labels.slice(1).map((name, index) => [name, lineStyle(index)])),
    legend: "never",
    // Without the library's own touch handlers, which keep a finger from scrolling the page.
    interactionModel: { ...Dygraph.defaultInteractionModel, touchstart() {}, touchmove() {}, touchend() {} },
    strokeWidth: 1.6,
    drawPoints: rows.length <= 120,
    pointSize: 2.5,
    highlightCircleSize: 5,
    connectSeparatedPoints: true,
    xRangePad: 24,
    yRangePad: 22,
    gridLineColor: colour("rule"),
    axisLineColor: colour("faint"),
    axisLabelFontSize: 12,
    axes: {
      x: {
        ...(ticker && { ticker }),
        drawGrid: false,
        axisLabelWidth: 90,
        axisLabelFormatter: (/** @type {number} */ x) => escaped(label(x)),
      },
      y: {
        axisLabelWidth: 74,
        labelsKMG2: unit.split("/")[0] === "B", // ticks at round numbers of KiB or MiB
        axisLabelFormatter: (/** @type {number} */ y) => escaped(tickText(y, unit)),
      },
    },
    ...options,
  });
  charts.push(chart);
  return chart;
}

/**
 * Ticks for an axis of names, such as commits.
 * @param {string[]} names
 */
function namedAxis(names) {
  /** @param {number} x */
  const label = (x) =>
    names[x]?.length > 12
      ? `${names[x].match(/\d{4}-\d\d-\d\d/)?.[0] ?? `${names[x].slice(0, 10)}…`}`
      : (names[x] ?? "");
  /** @type {(from: number, to: number, pixels: number) => object[]} */
  const ticker = (from, to, pixels) => {
    const stride = Math.max(1, Math.ceil(((to - from) * 95) / pixels));
    const ticks = [];
    for (let x = Math.max(0, Math.ceil(from)); x <= to && x < names.length; x += stride)
      ticks.push({ v: x, label: escaped(label(x)) });
    return ticks;
  };
  return { label, ticker };
}
