// What a person has done on one entry of the browser's history, so that Back and a redrawing keep it.

/** @type {() => Visit} */
const newVisit = () => ({ id: Math.random(), scroll: 0, shown: {} });

/** @type {Visit} */
let visit = history.state ?? newVisit();
const visits = new Map([[visit.id, visit]]);
history.scrollRestoration = "manual";
history.replaceState(visit, "");

/**
 * What tells a control from the others, also after the page is drawn anew.
 * @param {Element} node
 */
const signatureOf = (node) => node.id || `${node.tagName} ${node.getAttribute("aria-label") ?? node.textContent}`;

function noteVisit() {
  const { activeElement } = document;
  visit.scroll = scrollY;
  visit.focus = activeElement?.closest("main > *") ? signatureOf(activeElement) : undefined;
}

/**
 * Goes over to the entry that the browser is at now.
 * @param {boolean} isSamePage a new entry then starts where the last one was
 */
function changeVisit(isSamePage) {
  const fresh = isSamePage ? { ...structuredClone(visit), id: Math.random() } : newVisit();
  const isNew = !history.state;
  visit = visits.get(history.state?.id) ?? history.state ?? fresh;
  visits.set(visit.id, visit);
  history.replaceState(visit, "");
  return isNew;
}

/** @param {HTMLElement} main */
function restoreVisit(main) {
  const controls = /** @type {NodeListOf<HTMLElement>} */ (
    main.querySelectorAll("a, button, input, select, [tabindex]")
  );
  const focused = visit.focus ? [...controls].find((node) => signatureOf(node) === visit.focus) : undefined;
  (focused ?? main).focus({ preventScroll: true });
  scrollTo(0, visit.scroll);
}

addEventListener("pagehide", () => {
  noteVisit();
  history.replaceState(visit, "");
});
