// Keys and small comforts. Every page works without this script.

/** @returns {HTMLElement[]} */
const rows = () => [...document.querySelectorAll("li.finding")].filter((row) => row instanceof HTMLElement);

/**
 * @param {ParentNode | null | undefined} within
 * @param {string} selector
 * @returns {HTMLElement | undefined}
 */
function find(within, selector) {
  const found = within?.querySelector(selector);
  return found instanceof HTMLElement ? found : undefined;
}

document.addEventListener("keydown", (event) => {
  const focused = event.target instanceof HTMLElement ? event.target : document.body;
  if (event.ctrlKey || event.metaKey || event.altKey || focused.matches("textarea, select, input:not([type=checkbox])")) {
    return;
  }
  const row = rows().find((one) => one.contains(focused));
  const index = row ? rows().indexOf(row) : -1;
  if (event.key === "j" || event.key === "k") {
    find(rows()[event.key === "j" ? index + 1 : index - 1], ".title")?.focus();
  } else if (event.key === "/") {
    event.preventDefault();
    find(document, "input[name=q]")?.focus();
  } else if (/^[a-z]$/.test(event.key)) {
    const key = `[data-key="${event.key}"]`;
    (find(row, key) ?? find(document, `${key}:not(.finding *)`))?.click();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.id === "select-all") {
    for (const box of document.querySelectorAll("input[name=id]")) {
      if (box instanceof HTMLInputElement) box.checked = target.checked;
    }
  }
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !window.confirm(question)) event.preventDefault();
  // So that triage by key goes on from the same place after the page reloads.
  sessionStorage.setItem("row", String(rows().findIndex((row) => row.contains(event.submitter))));
});

find(rows()[Number(sessionStorage.getItem("row") ?? -1)], ".title")?.focus({ preventScroll: true });
sessionStorage.removeItem("row");

// On a phone the sections scroll sideways.
const section = find(document, ".side [aria-current]");
section?.parentElement?.scrollTo(section.offsetLeft - 100, 0);
