// Picks a result by search.

const MOST_OFFERED = 30;

/** @type {(one: Listing, withScope: boolean) => string} */
const listingText = (one, withScope) =>
  [
    titleOf(one) + (one.dirty ? " (dirty)" : ""),
    one.commit_date.slice(0, 10),
    one.subject,
    withScope && `${one.variant} on ${one.environment}`,
    one.status !== "ok" && one.status,
  ]
    .filter(Boolean)
    .join(" · ");

/**
 * @param {string} label
 * @param {Listing[]} listings
 * @param {Listing} chosen
 * @param {(one: Listing) => void} choose
 */
function picker(label, listings, chosen, choose) {
  const withScope = new Set(listings.map(scopeText)).size > 1;
  const id = `pick-${label.toLowerCase()}`;
  const list = el("ul", { id: `${id}-list`, role: "listbox", class: "card", hidden: true });
  const about = { id, role: "combobox", autocomplete: "off", "aria-controls": list.id, "aria-expanded": "false" };
  const box = /** @type {HTMLInputElement} */ (
    el("input", { ...about, placeholder: "Commit, label, date or subject" })
  );
  /** @type {Listing[]} */
  let offered = [];
  let active = 0;
  const close = () => {
    [list.hidden, box.ariaExpanded, box.value] = [true, "false", listingText(chosen, withScope)];
  };
  /** @param {number} index */
  const activate = (index) => {
    active = Math.max(0, Math.min(offered.length - 1, index));
    for (const [at, item] of [...list.children].entries()) item.ariaSelected = String(at === active);
    box.setAttribute("aria-activedescendant", `${id}-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  };
  /** @param {string} typed */
  const offer = (typed) => {
    const wanted = typed.toLowerCase().split(/\s+/);
    const found = listings.filter((one) => {
      const words = `${listingText(one, withScope)} ${one.commit_sha ?? ""} ${one.author ?? ""}`.toLowerCase();
      return wanted.every((word) => words.includes(word));
    });
    offered = found.toSorted((a, b) => Number(b.label === typed) - Number(a.label === typed)).slice(0, MOST_OFFERED);
    const items = offered.map((one, index) =>
      el("li", { id: `${id}-${index}`, role: "option", onclick: () => choose(one) }, listingText(one, withScope)),
    );
    const rest = found.length ? `${found.length - offered.length} more: type to narrow them down` : "Nothing matches.";
    list.replaceChildren(...items);
    if (!found.length || found.length > offered.length) list.append(el("li", { class: "faint" }, rest));
    [list.hidden, box.ariaExpanded] = [false, "true"];
    activate(0);
  };
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowDown: () => (list.hidden ? offer("") : activate(active + 1)),
    ArrowUp: () => activate(active - 1),
    Enter: () => !list.hidden && offered[active] && choose(offered[active]),
    Escape: close,
  };
  fill(
    box,
    {
      onfocus: () => box.select(),
      onclick: () => list.hidden && offer(""),
      oninput: () => offer(box.value),
      onblur: close,
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        if (keys[event.key]) event.preventDefault();
        keys[event.key]?.();
      },
    },
    [],
  );
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the box would lose the focus, and close it
  close();
  return el("div", { class: "picker" }, el("label", {}, label, box), list);
}
