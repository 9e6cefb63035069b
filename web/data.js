// Loads data as scripts, which also works for a page that was opened from disk.

/** @type {Map<string, Promise<any>>} */
const loading = new Map();
/** @type {Map<string, unknown>} */
const received = new Map();
// Part of each address once the data has changed, since a static host lets browsers keep old files.
let edition = "";
// What was drawn while the server was away may be incomplete.
let hadOutage = false;

/** @type {(name: string, content: unknown) => void} called by each file in data/ */
function receive(name, content) {
  received.set(name, content);
}

/**
 * The address of the page may hold a password, which fetch refuses.
 * @type {(path: string, options?: RequestInit) => Promise<Response | undefined>} nothing if there is no answer
 */
const ask = (path, options) =>
  fetch(new URL(path, location.origin + location.pathname), options).catch(() => undefined);

/**
 * A script that fails does not say why, so the server is asked again.
 * @param {string} src
 */
async function failureOf(src) {
  const missing = new Error("This site has no such page. It may have been removed since this link was made.");
  if (location.protocol === "file:") return missing;
  const response = await ask(src);
  if (response?.status === 404) return missing;
  hadOutage = true;
  return response && !response.ok ? refusalOf(response) : new Error("The server does not answer.");
}

/** @param {Response} response */
async function refusalOf(response) {
  const { detail } = await response.json().catch(() => ({}));
  return new Error(`The server refused: ${detail ?? `${response.status} ${response.statusText}`}.`);
}

/** @type {(src: string) => Promise<void>} */
const runScript = (src) =>
  new Promise((resolve, reject) => {
    const script = el("script", { src, onload: resolve, onerror: async () => reject(await failureOf(src)) });
    document.head.appendChild(script).remove();
  });

/**
 * @template T
 * @param {string} name
 * @param {() => Promise<T>} start is called again only if it failed
 * @returns {Promise<T>}
 */
function once(name, start) {
  const promise = loading.get(name) ?? start();
  loading.set(name, promise);
  promise.catch(() => loading.delete(name));
  return promise;
}

/** @type {(name: string) => Promise<any>} */
async function load(name) {
  if (!/^[\w-]+$/.test(name)) throw new Error("There is no such page.");
  return once(name, () => runScript(`data/${name}.js${edition}`).then(() => received.get(name)));
}

function forgetData() {
  for (const name of received.keys()) loading.delete(name);
  edition = `?${Date.now()}`;
  hadOutage = false;
}

/** Whether the data has changed since the index was loaded. */
async function hasNews() {
  const { version } = await load("index");
  await runScript(`data/version.js?${Date.now()}`);
  return hadOutage || received.get("version") !== version;
}

/** The index, with the scopes, series and findings of all projects. */
async function loadIndex() {
  /** @type {Index} */
  const index = await load("index");
  const scopes = new Map(index.projects.flatMap((project) => project.scopes).map((scope) => [scope.id, scope]));
  const entries = index.projects.flatMap((project) => project.series);
  const series = new Map(
    entries.map((one) => [one.id, { ...one, where: /** @type {Scope} */ (scopes.get(one.scope)) }]),
  );
  const named = new Map(index.projects.flatMap((project) => project.findings).map((one) => [one.name, one]));
  const findings = index.order.flatMap((name) => named.get(name) ?? []);
  return { ...index, scopes: [...scopes.values()], series, findings };
}

/**
 * The result that a name in the URL stands for, as on the command line: an id, a label, a commit, or the start of one.
 * @param {Listing[]} listings the newest first
 * @param {string} name
 * @param {Partial<Scope>} near what is preferred
 */
function findListing(listings, name, near) {
  const exact = listings.filter((one) => [one.id, one.side, one.label, one.commit_sha].includes(name));
  const begun = listings.filter((one) => one.id.startsWith(name) || one.commit_sha?.startsWith(name));
  const found = exact.length || name.length < 4 ? exact : begun;
  /** @param {Listing} one */
  const merit = (one) =>
    [
      one.project === near.project,
      !one.dirty,
      one.variant === (near.variant ?? "default"),
      one.environment === near.environment,
      one.role === "head",
    ].reduce((sum, holds) => 2 * sum + Number(holds), 0);
  const [best] = found.toSorted((a, b) => merit(b) - merit(a));
  if (!best) throw new Error(`No result has the id, label or commit "${name}".`);
  if (found === begun && begun.some((one) => one.commit_sha !== best.commit_sha))
    throw new Error(`"${name}" could be more than one commit. Give more of it.`);
  return best;
}
