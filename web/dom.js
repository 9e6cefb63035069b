// Builds elements. Text only ever becomes a text node, so no name can turn into markup.

/**
 * @template {Element} T
 * @param {T} node
 * @param {Record<string, any>} attributes those that start with "on" are listeners
 * @param {Child[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  for (const child of children) {
    if (Array.isArray(child)) fill(node, {}, child);
    else if (child) node.append(child);
  }
  return node;
}

/** @type {(tag: string, attributes?: Record<string, any>, ...children: Child[]) => HTMLElement} */
const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Record<string, any>, ...children: Child[]) => SVGElement} */
const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * The chosen project goes along to every page.
 * @type {(path: string, query?: Record<string, string | undefined>) => string}
 */
function address(path, query = {}) {
  const given = Object.entries({ project: place().query.project, ...query }).flatMap(([name, value]) =>
    value ? [[name, value]] : [],
  );
  return `#/${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

/** The view that the URL names. */
function place() {
  const [path, query] = location.hash.slice(2).split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {Record<string, string | undefined>} changes */
const amended = (changes) => address(place().path, { ...place().query, ...changes });

/**
 * Notes a change in the URL that the page has made already.
 * @param {Record<string, string | undefined>} changes
 */
const remember = (changes) => history.replaceState(history.state, "", amended(changes));

const theme = () =>
  document.documentElement.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

/**
 * @type {(label: string, name: string, choices: string[][], chosen?: string, also?: Record<string, string>) => HTMLElement}
 * also holds further changes to the address that a choice brings
 */
function choice(label, name, choices, chosen = "", also = {}) {
  const options = choices.map(([value, words]) => el("option", { value, selected: value === chosen }, words ?? value));
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = (event) => location.assign(amended({ ...also, [name]: event.target.value }));
  return el("label", {}, label, el("select", { id: `choose-${name}`, onchange }, options));
}

/** @type {(label: string, name: string, checked: boolean, value: string) => HTMLElement} value once it is clicked */
function toggle(label, name, checked, value) {
  const onchange = () => location.assign(amended({ [name]: value }));
  return el("label", {}, el("input", { type: "checkbox", id: `toggle-${label}`, checked, onchange }), label);
}

/**
 * A search box and a filter for each part of a scope, above what they narrow.
 * @param {Scope[]} scopes
 * @param {(matches: (scope: Scope | undefined, words: string) => boolean) => Child} draw
 */
function searchable(scopes, draw) {
  const body = el("div");
  const fields = /** @type {const} */ (["project", "variant", "environment"]);
  const redraw = () => {
    const { query } = place();
    const wanted = (query.q ?? "").toLowerCase().split(/\s+/);
    body.replaceChildren();
    fill(body, {}, [
      draw(
        (scope, words) =>
          (!scope || fields.every((field) => !query[field] || query[field] === scope[field])) &&
          wanted.every((word) => words.toLowerCase().includes(word)),
      ),
    ]);
  };
  /** @param {{ target: HTMLInputElement }} event */
  const oninput = (event) => {
    remember({ q: event.target.value });
    redraw();
  };
  const filters = (scopes.length ? fields : []).map((field) => {
    const { project, [field]: chosen } = place().query;
    const within = scopes.filter((scope) => field === "project" || !project || scope.project === project);
    const values = [...new Set([...within.map((scope) => scope[field]), chosen])]
      .filter(Boolean)
      .map((value) => [value]);
    // Another project has other variants and machines.
    const also = field === "project" ? { variant: "", environment: "" } : undefined;
    return values.length > 1 && choice(field, field, [["", "all"], ...values], chosen, also);
  });
  const box = el("input", {
    id: "search",
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    value: place().query.q,
    oninput,
  });
  redraw();
  return [el("div", { class: "controls" }, box, filters), body];
}

/**
 * Adds items to a list a batch at a time, and gives the button for the next batch.
 * @template T
 * @param {Element} list
 * @param {T[]} items
 * @param {number} size
 * @param {(item: T) => Node} draw
 * @param {string} name under which the visit notes how many are shown
 */
function inBatches(list, items, size, draw, name) {
  /** @param {number} count */
  const showUpTo = (count) => {
    list.append(...items.slice(list.childElementCount, count).map(draw));
    button.textContent = `Show more (${items.length - list.childElementCount} left)`;
    button.hidden = items.length === list.childElementCount;
  };
  const onclick = () => {
    const count = list.childElementCount;
    visit.shown[name] = count + Math.max(size, count);
    showUpTo(visit.shown[name]);
    const first = list.children[count];
    if (button.hidden) /** @type {HTMLElement} */ (first.querySelector("a") ?? first).focus({ preventScroll: true });
  };
  const button = el("button", { type: "button", class: "more", onclick });
  showUpTo(Math.max(size, visit.shown[name] ?? 0));
  return button;
}
