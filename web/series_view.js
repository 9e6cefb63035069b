// The part of a series that its chart shows. The address holds all of it, so that a link shows the same.

/**
 * @typedef {object} SeriesView
 * @property {number} from the first commit that is shown
 * @property {number} to the last
 * @property {number} at the selected one
 * @property {number[]} [values] the ends of the vertical axis, if someone chose them
 */

/** @type {(value: number, least: number, most: number) => number} */
const clamped = (value, least, most) => Math.max(least, Math.min(most, value));

/** @type {(query: Record<string, string>, commits: Commit[]) => SeriesView} */
function viewOf(query, commits) {
  const [first, final, chosen] = [query.from, query.to, query.at].map((key) =>
    commits.findIndex((commit) => commitKey(commit) === key),
  );
  const [from, to] = first >= 0 && final >= first ? [first, final] : [0, commits.length - 1];
  const [low, high] = [Number(query.low), Number(query.high)];
  const isDrawable = Number.isFinite(high - low) && low < high && (low > 0 || !query.log);
  return { from, to, at: chosen >= from && chosen <= to ? chosen : to, values: isDrawable ? [low, high] : undefined };
}

/** @type {(view: SeriesView, commits: Commit[]) => Record<string, string>} */
function queryOf({ from, to, at, values }, commits) {
  const isWhole = from === 0 && to === commits.length - 1;
  return {
    from: isWhole ? "" : commitKey(commits[from]),
    to: isWhole ? "" : commitKey(commits[to]),
    at: at === to ? "" : commitKey(commits[at]),
    low: String(values?.[0] ?? ""),
    high: String(values?.[1] ?? ""),
  };
}

/**
 * The ends of the horizontal axis leave room beside the first and the last point.
 * @param {SeriesView} view
 */
function windowOf({ from, to }) {
  const room = Math.max(0.5, (to - from) * 0.025);
  return [from - room, to + room];
}

/** @type {(view: SeriesView, start: number, width: number, last: number) => SeriesView} */
function movedView(view, start, width, last) {
  const from = clamped(start, 0, last - width);
  return { ...view, from, to: from + width, at: clamped(view.at, from, from + width) };
}

/**
 * The view nearest to the axes that a drag has left.
 * @type {(view: SeriesView, axis: number[], values: number[] | undefined, last: number) => SeriesView}
 */
function draggedView(view, [left, right], values, last) {
  const [oldLeft, oldRight] = windowOf(view);
  // Enough digits to tell the ends apart, and few enough for an address.
  const digits =
    values && clamped(3 + Math.ceil(Math.log10(Math.max(...values.map(Math.abs)) / (values[1] - values[0]))), 3, 17);
  const next = { ...view, values: values?.map((value) => Number(value.toPrecision(digits))) };
  const isPan = Math.abs(right - left - (oldRight - oldLeft)) < 1e-6;
  if (isPan) return movedView(next, view.from + Math.round(left - oldLeft), view.to - view.from, last);
  // A drag between two commits takes both.
  const ends = [Math.ceil(left), Math.floor(right)].map((x) => clamped(x, 0, last));
  return movedView(next, Math.min(...ends), Math.abs(ends[1] - ends[0]), last);
}
