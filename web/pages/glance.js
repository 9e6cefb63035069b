// A large comparison at a glance: every case's interval on one axis, the worst first.

const [WORST_NAMED, BEST_NAMED] = [12, 5];
// The axis is nearly linear up to a change of this size, and logarithmic beyond it.
const LINEAR_REACH = 0.05;
const FACTORS = [1.1, 2, 10, 1.02, 1.25, 100];
const LEAST_TICK_DISTANCE = 12;

/** @type {Record<string, string>} */
const KIND_TONES = {
  regressed: "worse",
  suspected: "doubtful",
  changed: "doubtful",
  undecided: "faint",
  quiet: "calm",
  improved: "better",
};
/** @type {Record<string, string>} */
const KIND_WORDS = { quiet: "without news", undecided: "not decided", unmeasured: "not measured" };

/**
 * @param {GlanceLine[]} lines
 * @returns {(harm: number) => number} its place, from 0 to 100
 */
function harmScale(lines) {
  const reach = lines.reduce((most, line) => Math.max(most, Math.abs(line.harm) * 1.5), 0.15);
  return (harm) =>
    50 + 50 * Math.max(-1, Math.min(1, Math.asinh(harm / LINEAR_REACH) / Math.asinh(reach / LINEAR_REACH)));
}

/** @param {(harm: number) => number} at */
function harmTicks(at) {
  const ticks = [{ x: 50, words: "same" }];
  for (const factor of FACTORS) {
    const x = at(Math.log(factor));
    if (x < 97 && ticks.every((tick) => Math.abs(tick.x - x) >= LEAST_TICK_DISTANCE))
      ticks.push({ x, words: `${factor}×` }, { x: 100 - x, words: `${factor}×` });
  }
  return ticks;
}

/**
 * Two paths for each tone, however many lines there are.
 * @type {(lines: GlanceLine[], at: (harm: number) => number) => SVGElement}
 */
function intervalBand(lines, at) {
  const grid = harmTicks(at).map(({ x }) =>
    shape("path", { class: x === 50 ? "zero" : "axis", d: `M${x} 0V${lines.length}` }),
  );
  const paths = Object.entries(KIND_TONES).map(([kind, tone]) => {
    const own = lines.flatMap((line, index) => (line.kind === kind ? [{ ...line, y: index + 0.5 }] : []));
    const bars = own.map(({ low, high, y }) => `M${at(low).toFixed(2)} ${y}H${at(high).toFixed(2)}`);
    const dots = own.map(({ harm, y }) => `M${at(harm).toFixed(2)} ${y}h0.001`);
    return (
      own.length > 0 &&
      shape(
        "g",
        { class: tone },
        shape("path", { class: "bars", d: bars.join("") }),
        shape("path", { class: "dots", d: dots.join("") }),
      )
    );
  });
  return shape(
    "svg",
    { viewBox: `0 0 100 ${lines.length}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    grid,
    paths,
  );
}

/** @type {(line: GlanceLine) => Child[]} */
function lineWords(line) {
  const { base, head } = place().query;
  const href = address("compare", { base, head, case: line.case, metric: line.metric });
  return [
    el("span", {}, el("a", { href }, line.case), el("span", { class: "faint" }, ` ${line.metric}`)),
    el("span", { class: `figure ${KIND_TONES[line.kind]}`, title: line.words[1] }, `${line.words[0]} ${line.verdict}`),
  ];
}

/**
 * The lines between the worst and the best, close together. The pointer and the arrow keys read one.
 * @type {(lines: GlanceLine[], at: (harm: number) => number) => Child}
 */
function crowdedLines(lines, at) {
  const [band, readout] = [intervalBand(lines, at), el("div", { class: "stacked", "aria-live": "polite" })];
  const marker = band.appendChild(shape("path", { class: "zero" }));
  let selected = 0;
  /** @param {number} index */
  const select = (index) => {
    selected = Math.max(0, Math.min(lines.length - 1, index));
    marker.setAttribute("d", `M0 ${selected + 0.5}H100`);
    readout.replaceChildren();
    fill(readout, {}, [
      el("b", {}, `${lines.length} more cases`),
      lineWords(lines[selected]),
      lines[selected].words[1],
    ]);
  };
  /** @param {PointerEvent} event */
  const point = (event) => {
    const { top, height } = band.getBoundingClientRect();
    select(Math.floor(((event.clientY - top) / height) * lines.length));
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    select(selected + by);
  };
  fill(band, { onpointermove: point, onpointerdown: point }, []);
  band.style.height = `${Math.min(300, lines.length * 6)}px`;
  select(0);
  const about = { id: "crowd", tabindex: 0, role: "application", "aria-label": "The other cases. Arrows move." };
  return el("div", { class: "line crowd", ...about, onkeydown }, readout, band);
}

/** @param {GlanceLine[]} lines */
function glanceChart(lines) {
  if (!lines.length) return el("p", { class: "card" }, "No case has a change to draw.");
  const at = harmScale(lines);
  // Every alarm has its name, as far as a screen or two can hold them.
  const alarms = lines.filter((line) => line.kind === "regressed").length;
  const first = Math.max(WORST_NAMED, Math.min(alarms, 4 * WORST_NAMED));
  const last = lines.length > first + 4 * BEST_NAMED ? lines.length - BEST_NAMED : first;
  /** @param {GlanceLine} line */
  const named = (line) => el("div", { class: "line named" }, lineWords(line), intervalBand([line], at));
  const labels = harmTicks(at).map(({ x, words }) => shape("text", { x: `${x}%`, y: 34 }, words));
  const ends = [shape("text", { x: "25%", y: 14 }, "← better"), shape("text", { x: "75%", y: 14 }, "worse →")];
  return el(
    "div",
    { class: "card glance" },
    el("div", { class: "line ticks" }, shape("svg", {}, ends, labels)),
    lines.slice(0, first).map(named),
    last > first && crowdedLines(lines.slice(first, last), at),
    lines.slice(last).map(named),
  );
}

/** @type {JudgedView} */
async function glanceView(base, head, query) {
  /** @type {Glance} */
  const glance = await load(`glance-${base.side}-${head.side}`);
  const others = Object.entries(glance.others).filter(([, names]) => names.length);
  const counts = Object.keys(KIND_TONES)
    .map((kind) => ({ kind, count: glance.lines.filter((line) => line.kind === kind).length }))
    .concat(others.map(([kind, names]) => ({ kind, count: names.length })))
    .filter(({ count }) => count > 0);
  const total = counts.reduce((sum, { count }) => sum + count, 0);
  return [
    verdictLine(glance),
    el(
      "p",
      { id: "counts" },
      `${total} ${total === 1 ? "case" : "cases"}: `,
      counts.map(({ kind, count }, index) => [
        index > 0 && ", ",
        el("span", { class: kind === "failed" ? "worse" : KIND_TONES[kind] }, `${count} ${KIND_WORDS[kind] ?? kind}`),
      ]),
      ". Each is drawn by its worst metric. ",
      el("a", { href: address("compare", { base: query.base, head: query.head }) }, "See all rows"),
    ),
    searchable([], (matches) =>
      glanceChart(glance.lines.filter((line) => matches(undefined, `${line.case} ${line.metric} ${line.verdict}`))),
    ),
    others.map(([kind, names]) =>
      el(
        "details",
        {},
        el("summary", {}, `${names.length} ${KIND_WORDS[kind] ?? kind}`),
        el("p", {}, names.join(", ")),
      ),
    ),
  ];
}

/** @param {Record<string, string>} query */
const glancePage = (query) => pairPage(query, glanceView);
