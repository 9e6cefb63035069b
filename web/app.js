// Shows the page that the URL names, and shows it again when there are new results.

/** @type {Map<string, (query: Record<string, string>, id: string) => Promise<Child>>} */
const PAGES = new Map([
  ["", frontPage],
  ["finding", findingPage],
  ["series", seriesPage],
  ["compare", comparePage],
  ["glance", glancePage],
  ["result", resultPage],
  ["results", resultsPage],
]);
const NEWS_INTERVAL = 5000;
const TYPING_PAUSE = 2000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
let shown = place();
let turn = 0;
let lastTyped = -Infinity;

/** @param {ReturnType<typeof place>} view */
async function contentOf({ path, query }) {
  const [name, ...rest] = path.split("/");
  const page = PAGES.get(name);
  if (!page) throw new Error("There is no such page.");
  if (query.project && !(await loadIndex()).projects.some((project) => project.name === query.project))
    return [
      el("h1", {}, "Unknown project"),
      el("p", { role: "alert" }, `There is no project "${query.project}".`),
      el("p", {}, el("a", { href: "#/" }, "Show all projects")),
    ];
  return page(query, decodeURIComponent(rest.join("/")));
}

/** @param {boolean} [isChosen] a metric was just chosen, so its plot is to be seen */
async function show(isChosen) {
  const own = ++turn;
  shown = place();
  const slow = setTimeout(() => own === turn && notice.replaceChildren("Working…"), 400);
  main.ariaBusy = "true";
  const content = await contentOf(shown).catch((error) => [
    el("h1", {}, "This cannot be shown"),
    el("p", { role: "alert" }, error.message),
  ]);
  clearTimeout(slow);
  if (own !== turn) return;
  for (const chart of charts.splice(0)) chart.destroy();
  for (const link of /** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll("header a")))
    link.href = address(link.dataset.path ?? "");
  notice.replaceChildren();
  main.replaceChildren(el("div", {}, content));
  main.ariaBusy = "false";
  document.title = `${main.querySelector("h1")?.textContent} · bench`;
  restoreVisit(main);
  if (isChosen) main.querySelector("#plot")?.scrollIntoView({ block: "nearest" });
}

function redraw() {
  if (main.ariaBusy !== "true") noteVisit();
  return show();
}

async function lookForNews() {
  if (document.hidden || main.ariaBusy === "true") return;
  try {
    const isChanged = await hasNews();
    notice.replaceChildren();
    if (!isChanged) return;
    if (performance.now() - lastTyped < TYPING_PAUSE || main.querySelector("[role=combobox][aria-expanded=true]")) {
      notice.replaceChildren("There are new results. They are shown when you are done here.");
      return;
    }
    forgetData();
    await redraw();
  } catch (error) {
    notice.replaceChildren(`This page may be out of date. ${/** @type {Error} */ (error).message}`);
  }
}

document.documentElement.dataset.theme = localStorage.getItem("bench-theme") ?? "";
document.getElementById("theme")?.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  dataset.theme = theme() === "dark" ? "light" : "dark";
  localStorage.setItem("bench-theme", dataset.theme);
  redraw();
});
addEventListener("hashchange", () => {
  const { path, query } = place();
  if (main.ariaBusy !== "true") noteVisit();
  const isNew = changeVisit(path === shown.path);
  show(isNew && Boolean(query.metric) && (query.metric !== shown.query.metric || query.case !== shown.query.case));
});
main.addEventListener("input", () => {
  lastTyped = performance.now();
});
document.addEventListener("visibilitychange", lookForNews);
setInterval(lookForNews, NEWS_INTERVAL);
show();
