// Shows the page that the URL names.

/** @type {Map<string, (query: Record<string, string>, id: string) => Promise<Child>>} */
const PAGES = new Map([
  ["", frontPage],
  ["series", seriesPage],
  ["compare", comparePage],
  ["result", resultPage],
  ["results", resultsPage],
]);

/** @type {string | undefined} */
let shownPath;

async function show() {
  const { hash } = location;
  const { path, query } = place();
  const [name, id] = path.split("/");
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  const page = PAGES.get(name) ?? (() => Promise.reject(new Error("There is no such page.")));
  const content = await page(query, id).catch((error) => [el("h1", {}, "Nothing to show"), el("p", {}, error.message)]);
  if (hash !== location.hash) return;
  const focused = document.activeElement?.id;
  for (const chart of charts.splice(0)) chart.destroy();
  main.replaceChildren(el("div", {}, content));
  document.title = `${main.querySelector("h1")?.textContent} · bench`;
  // A control that was just used keeps the keyboard. Another page starts at its top.
  if (path === shownPath) document.getElementById(focused ?? "")?.focus();
  else if (shownPath !== undefined) main.focus({ preventScroll: true });
  if (path !== shownPath) scrollTo(0, 0);
  shownPath = path;
}

document.documentElement.dataset.theme = localStorage.getItem("bench-theme") ?? "";
document.getElementById("theme")?.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("bench-theme", dataset.theme);
  show();
});
addEventListener("hashchange", show);
show();
