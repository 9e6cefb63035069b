// A flame graph in a frame. It is told the theme and the zoom, and tells of its zoom and its height.

/** @type {Map<string, { zoom: number, height: number }>} by their addresses, so that a redrawing keeps them */
const flameViews = new Map();
const FLAME_RETRY = 2000;

addEventListener("message", ({ source, data }) => {
  const frame = [...document.querySelectorAll("iframe")].find((one) => one.contentWindow === source);
  // An artifact may come from anyone, so only two numbers are taken from it.
  const [zoom, height] = [Number(data?.zoom), Math.min(Number(data?.height), 6000)];
  if (!frame?.dataset.src || !Number.isInteger(zoom) || !(height > 0)) return;
  flameViews.set(frame.dataset.src, { zoom, height });
  frame.style.height = `${height + 2}px`;
});

/** @param {string} src */
function flameGraph(src) {
  const box = el("div");
  const draw = () => {
    const view = flameViews.get(src);
    const frame = el("iframe", {
      class: "card",
      src: `${src}#${new URLSearchParams({ theme: theme(), zoom: String(view?.zoom ?? -1) })}`,
      "data-src": src,
      sandbox: "allow-scripts",
      title: "Differential flame graph",
    });
    if (view) frame.style.height = `${view.height + 2}px`;
    box.replaceChildren(frame, el("p", {}, el("a", { href: src }, "Open the flame graph by itself")));
  };
  // A run uploads its artifacts after its results.
  const drawOnceThere = async () => {
    if ((await ask(src, { method: "HEAD" }))?.ok) return draw();
    box.replaceChildren(el("p", { class: "card faint" }, "The flame graph has not been uploaded yet."));
    setTimeout(() => box.isConnected && drawOnceThere(), FLAME_RETRY);
  };
  if (location.protocol === "file:" || flameViews.has(src)) draw();
  else drawOnceThere();
  return box;
}
