// Sends every form without leaving the page, so that nothing typed is lost and nobody loses their place.
// Each form also works without this script.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

/** @param {ParentNode} within @returns {Field[]} */
const fields = (within) => [.../** @type {NodeListOf<Field>} */ (within.querySelectorAll("input, textarea, select"))];

/** @param {Field} field @returns {field is HTMLInputElement} */
const isCheckbox = (field) => field.type === "checkbox";

/** @param {Field} field */
const typedValue = (field) => (isCheckbox(field) ? String(field.checked) : field.value);

/** What the server last said that the field holds. @param {Field} field */
function savedValue(field) {
  if (field instanceof HTMLSelectElement) {
    return field.dataset.saved ?? ([...field.options].find((one) => one.defaultSelected) ?? field.options[0]).value;
  }
  return field.dataset.saved ?? (field.type === "checkbox" ? String(field.hasAttribute("checked")) : field.defaultValue);
}

/** @param {HTMLFormElement} form */
const isEdited = (form) => fields(form).some((field) => field.type !== "hidden" && typedValue(field) !== savedValue(field));

/** Tells a form from the others on its page, in this view of it or a later one. @param {HTMLFormElement} form */
const identity = (form) => [form.getAttribute("action"), ...new Set(fields(form).map((field) => field.name))].join(" ");

/** @param {ParentNode} within @param {string} name @param {string} value */
function setAll(within, name, value) {
  for (const field of fields(within).filter((one) => one.name === name)) field.value = value;
}

let shownAddress = location.href.split("#")[0];
let notes = 0;

/** @param {Field} field @param {string} text */
function noteOn(field, text) {
  const note = Object.assign(document.createElement("span"), { className: "field-note", id: `note-${++notes}`, textContent: text });
  field.closest("label")?.append(note);
  field.setAttribute("aria-describedby", note.id);
}

/** Takes in what others have saved, and keeps what this person typed. @param {HTMLFormElement} form @param {HTMLFormElement} fresh */
function merge(form, fresh) {
  for (const field of fields(form).filter((one) => one.name && one.name !== "finding")) {
    const other = fields(fresh).find((one) => one.name === field.name);
    const theirs = other && savedValue(other);
    if (theirs === undefined || theirs === savedValue(field)) continue;
    if (typedValue(field) !== savedValue(field)) {
      if (typedValue(field) !== theirs) noteOn(field, `Someone else saved: ${theirs || "nothing"}`);
    } else if (isCheckbox(field)) {
      field.checked = theirs === "true";
    } else {
      field.value = theirs;
    }
    if (field.type !== "hidden") field.dataset.saved = theirs;
  }
}

/** On a phone each cell shows its own heading. */
function labelCells() {
  for (const table of document.querySelectorAll("table")) {
    const headings = [...table.querySelectorAll("th")].map((heading) => (heading.querySelector(".offscreen") ? "" : heading.textContent));
    for (const cell of table.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex] ?? "";
  }
}

/** Puts each element in the place of the one with its id. @param {Iterable<Element | null>} elements */
function replace(elements) {
  const row = document.activeElement?.closest(".finding");
  for (const element of [...elements].filter((one) => one !== null)) {
    const old = document.getElementById(element.id);
    // A live region is heard only if it stays.
    if (element.id === "flash") old?.replaceChildren(...element.childNodes);
    else old?.replaceWith(element);
  }
  if (document.activeElement === document.body) {
    const next = row?.isConnected ? row.querySelector(".title") : document.getElementById("content");
    if (next instanceof HTMLElement) next.focus({ preventScroll: true });
  }
  labelCells();
}

/** Shows a new view of the page, with the edited forms carried over. @param {Document} page @param {HTMLFormElement[]} edited */
function show(page, edited) {
  for (const form of edited) {
    const fresh = [...page.forms].find((one) => identity(one) === identity(form));
    if (!fresh || form.matches(".triage")) continue;
    merge(form, fresh);
    fresh.closest("details")?.setAttribute("open", "");
    fresh.replaceWith(form);
  }
  for (const field of fields(page).filter((one) => one.closest(".bar") && !isCheckbox(one))) {
    field.value = fields(document).find((one) => one.closest(".bar") && one.name === field.name)?.value ?? "";
  }
  document.title = page.title;
  replace(["side", "content", "flash"].map((id) => page.getElementById(id)));
}

/** @param {(Node | string)[]} content */
function warn(...content) {
  const notice = Object.assign(document.createElement("div"), { className: "notice bad", role: "alert" });
  notice.appendChild(document.createElement("span")).append(...content);
  document.getElementById("flash")?.replaceChildren(notice);
}

/**
 * Shows each reason beside the field that it names, or else with the message.
 * @param {HTMLFormElement} form @param {HTMLElement[]} problems
 */
function explain(form, problems) {
  /** @type {(Node | string)[]} */
  const rest = [];
  for (const problem of problems.toReversed()) {
    const name = problem.dataset.field ?? "";
    const parts = (/** @type {string} */ text) => `.${text.replaceAll("[", ".")}.`;
    const field = fields(form).find((one) => one.name && one.closest("label") && parts(name).includes(parts(one.name)));
    const reason = problem.textContent.replace(`${name}: `, "");
    if (field) {
      noteOn(field, reason.charAt(0).toUpperCase() + reason.slice(1));
      field.ariaInvalid = "true";
      field.focus();
    } else {
      rest.unshift(...(name ? [`${name.replaceAll("_", " ")}: ${reason}`] : problem.childNodes), " ");
    }
  }
  warn("That was not done. ", ...(rest.length > 0 ? rest : ["See the marked field."]));
}

/** @param {string} address @param {RequestInit} [options] */
async function load(address, options) {
  const reply = await fetch(address, { ...options, headers: { "Feedback-Script": "1" } });
  return { reply, page: new DOMParser().parseFromString(await reply.text(), "text/html") };
}

/** Says whether it was done. @param {HTMLFormElement} form @param {URLSearchParams} values */
async function send(form, values) {
  const isPost = form.getAttribute("method") === "post";
  const { reply, page } = await (isPost
    ? load(form.getAttribute("action") ?? "", { method: "POST", body: values })
    : load(`${location.pathname}?${values}`));
  for (const note of form.querySelectorAll(".field-note")) note.remove();
  for (const field of fields(form)) field.ariaInvalid = null;
  // It was answered, so the same again is another act and no repeat.
  setAll(form, "once", String(Math.random()));
  const edited = [...document.forms].filter((one) => one.getAttribute("method") === "post" && isEdited(one));
  const parts = page.getElementById("parts");
  if (parts) {
    for (const box of form.querySelectorAll(".select-all")) Object.assign(box, { checked: false });
    replace(parts.children);
    if (document.querySelector("[data-live]")) refreshLive();
  } else if (reply.ok && !page.getElementById("content")) {
    location.assign(reply.url);
  } else if (reply.ok) {
    const hasMoved = (reply.redirected || !isPost) && reply.url !== shownAddress;
    show(page, hasMoved ? [] : edited.filter((one) => one !== form));
    if (hasMoved) {
      shownAddress = reply.url;
      history.pushState(null, "", reply.url);
    }
    if (hasMoved || !reply.redirected) scrollTo(0, 0);
  } else {
    const now = [403, 409].includes(reply.status) ? (await load(location.href)).page : undefined;
    const isKept = (/** @type {HTMLFormElement} */ one) => [...(now?.forms ?? [])].some((fresh) => identity(fresh) === identity(one));
    if (now?.getElementById("content") && !form.matches(".triage") && edited.every(isKept)) {
      show(now, edited);
    } else if (now?.getElementById("side")) {
      setAll(document, "csrf", fields(now).find((field) => field.name === "csrf")?.value ?? "");
      replace([now.getElementById("side")]);
    }
    const problems = [.../** @type {NodeListOf<HTMLElement>} */ (page.querySelectorAll(".problem"))];
    if (problems.length > 0) explain(form, problems);
    else warn(`The server answered ${reply.status}. Try again.`);
  }
  return reply.ok;
}

let latestRefresh = 0;

/** Brings counts and gates up to date, without holding up the next decision. */
async function refreshLive() {
  const own = ++latestRefresh;
  const loaded = await load(location.href).catch(() => undefined);
  if (!loaded || own !== latestRefresh) return;
  // Its value names the runs that the rest of the page shows.
  const parts = [...loaded.page.querySelectorAll("[data-live]")];
  const isOfSameRuns = (/** @type {Element} */ one) => document.getElementById(one.id)?.dataset.live === one.getAttribute("data-live");
  if (parts.every(isOfSameRuns)) replace(parts);
  else warn("That was recorded on the review that you see, but a newer one has arrived. Reload the page.");
}

/** Forms are sent one after another, so that quick keys on a slow network lose nothing. */
let queue = Promise.resolve();
/** @type {Set<Element>} */
const sending = new Set();

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || !form.closest(".frame, #flash")) return;
  event.preventDefault();
  const subject = submitter?.closest(".finding") ?? form;
  const isUndo = submitter?.getAttribute("name") === "undo";
  const words = fields(form).filter((one) => !isUndo && one.closest(".bar") && !isCheckbox(one) && one.value);
  const isSaidAlready = submitter?.ariaPressed === "true" && words.length === 0;
  const question = submitter?.dataset.confirm;
  if (sending.has(subject) || isSaidAlready || (question && !confirm(question))) return;
  sending.add(subject);
  subject.ariaBusy = "true";
  const values = new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
  // A note and a date go with one decision, and come back if that is not made.
  for (const field of words) field.value = "";
  queue = queue
    .then(async () => (form.isConnected ? send(form, values) : warn("The page changed first, so that was not sent.")))
    .catch(() => warn("The server did not answer, so it is not known whether that was done. It is safe to send it again."))
    .then((isDone) => {
      for (const field of isDone ? [] : words) field.value ||= values.get(field.name) ?? "";
    })
    .finally(() => {
      sending.delete(subject);
      subject.ariaBusy = null;
    });
});

// By a double click's second half, another button may have moved under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
});

addEventListener("popstate", () => {
  if (location.href.split("#")[0] !== shownAddress) location.reload();
});
labelCells();
