// Loads data as scripts, which also works for a page that was opened from disk.

/** @type {Map<string, Promise<unknown>>} */
const scripts = new Map();
/** @type {Map<string, unknown>} */
const received = new Map();

/** @type {(name: string, content: unknown) => void} called by each file in data/ */
function receive(name, content) {
  received.set(name, content);
}

/** @param {string} src */
function loadScript(src) {
  const loading =
    scripts.get(src) ??
    new Promise((onload, reject) => {
      const onerror = () => reject(new Error(`There is no ${src} here.`));
      document.head.append(el("script", { src, onload, onerror }));
    });
  scripts.set(src, loading);
  return loading;
}

/** @type {(name: string) => Promise<any>} */
async function load(name) {
  if (!/^[\w-]+$/.test(name)) throw new Error("There is no such page.");
  await loadScript(`data/${name}.js`);
  return received.get(name);
}
