// Shows the page that the URL names, and shows it again when there are new results.

/** @type {Map<string, (query: Record<string, string>, id: string) => Promise<Child>>} */
const PAGES = new Map([
  ["", frontPage],
  ["finding", findingPage],
  ["series", seriesPage],
  ["compare", comparePage],
  ["result", resultPage],
  ["results", resultsPage],
]);
const NEWS_INTERVAL = 5000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
let shown = place();
let turn = 0;

/** @param {boolean} [isChosen] a metric was just chosen, so its plot is to be seen */
async function show(isChosen) {
  const own = ++turn;
  shown = place();
  const [name, ...rest] = shown.path.split("/");
  const page = PAGES.get(name) ?? (() => Promise.reject(new Error("There is no such page.")));
  const slow = setTimeout(() => own === turn && notice.replaceChildren("Working…"), 400);
  main.ariaBusy = "true";
  const content = await Promise.resolve()
    .then(() => page(shown.query, decodeURIComponent(rest.join("/"))))
    .catch((error) => [el("h1", {}, "This cannot be shown"), el("p", { role: "alert" }, error.message)]);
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
    // What is being typed must not be lost.
    if (main.querySelector("form :focus, [role=combobox]:focus, form[data-changed]")) {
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
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("bench-theme", dataset.theme);
  redraw();
});
addEventListener("hashchange", () => {
  const { path, query } = place();
  if (main.ariaBusy !== "true") noteVisit();
  const isNew = changeVisit(path === shown.path);
  show(isNew && Boolean(query.metric) && (query.metric !== shown.query.metric || query.case !== shown.query.case));
});
document.addEventListener("visibilitychange", lookForNews);
setInterval(lookForNews, NEWS_INTERVAL);
show();
