// The forms that accept a finding on a server, and that withdraw an acceptance.

/**
 * What was typed outlives a redrawing. Its digest is of the rows that were shown when the typing began.
 * @type {Map<string, { note: string, digest?: string, problem: string }>}
 */
const drafts = new Map();
let typedToken = "";

/**
 * @param {Finding} finding
 * @param {"accept" | "undo"} action
 * @param {object} body
 * @returns {Promise<{ problem?: string, isOutdated?: boolean }>}
 */
async function send(finding, action, body) {
  const token = typedToken.trim();
  if (!/^[!-~]*$/.test(token)) return { problem: "This token is mistyped: it has a space or an unusual character." };
  const response = await ask(
    `api/findings/${finding.id}/${action}?${new URLSearchParams({ project: finding.project })}`,
    {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
    },
  );
  if (!response) return { problem: "The server does not answer. Try again in a moment." };
  if (response.ok) return {};
  if (response.status === 409)
    return {
      problem: "Nothing was accepted, because this finding has changed. Read its rows again before you accept it.",
      isOutdated: true,
    };
  if (response.status === 401)
    return { problem: token ? "This token was revoked, or is mistyped." : "Give a token that may write." };
  return { problem: (await refusalOf(response)).message };
}

/** @param {Finding} finding */
function acceptForm(finding) {
  const draft = drafts.get(finding.name) ?? { note: "", problem: "" };
  drafts.set(finding.name, draft);
  /** @type {(id: string, type: string, value: string, keep: (value: string) => void) => HTMLElement} */
  const field = (id, type, value, keep) => {
    const input = /** @type {HTMLInputElement} */ (
      el("input", { id, type, maxlength: 2000, autocomplete: "off", oninput: () => keep(input.value) })
    );
    input.value = value;
    return input;
  };
  const note = field("note", "text", draft.note, (value) => {
    draft.note = value;
    draft.digest = value ? (draft.digest ?? finding.digest) : undefined;
  });
  const token = field("token", "password", typedToken, (value) => {
    typedToken = value;
  });
  const problem = el("p", { class: "worse", role: "alert" }, draft.problem);
  let isSending = false;
  /** @param {"accept" | "undo"} action */
  const act = async (action) => {
    if (isSending) return;
    if (action === "accept" && !draft.note.trim()) {
      problem.textContent = "Give the reason why this regression is acceptable.";
      return note.focus();
    }
    isSending = true;
    const outcome = await send(finding, action, { note: draft.note, shown: draft.digest ?? finding.digest });
    problem.textContent = draft.problem = outcome.problem ?? "";
    if (outcome.problem && !outcome.isOutdated) {
      isSending = false;
      return;
    }
    draft.digest = undefined;
    if (!outcome.problem) draft.note = "";
    forgetData();
    await redraw();
  };
  const isOpen = finding.state === "open";
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (isOpen) act("accept");
  };
  // The second click of a double click may land on the button that has taken the first one's place.
  /** @type {(action: "accept" | "undo", words: string) => HTMLElement} */
  const button = (action, words) => {
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      event.preventDefault();
      if (event.detail < 2) act(action);
    };
    return el("button", { type: action === "accept" ? "submit" : "button", onclick }, words);
  };
  return el(
    "form",
    { onsubmit },
    el(
      "div",
      { class: "controls" },
      isOpen && el("label", { class: "grows" }, "Reason", note),
      el("label", {}, "Token", token),
      isOpen && button("accept", "Accept"),
      finding.rows.some((row) => row.state === "accepted") && button("undo", "Undo the acceptance"),
    ),
    el("p", { class: "faint" }, "It takes a token that may write. If you signed in with one, leave the field empty."),
    problem,
  );
}

/** @type {(finding: Finding, isLive: boolean) => Child} */
function acceptSection(finding, isLive) {
  const [heading, flags] =
    { open: ["To accept it", "--note REASON"], accepted: ["To open it again", "--undo"] }[finding.state] ?? [];
  if (!heading) return "";
  return [
    el("h2", {}, heading),
    isLive ? acceptForm(finding) : el("pre", { class: "card" }, `bench accept ${finding.id} ${flags}`),
  ];
}
