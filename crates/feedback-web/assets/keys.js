// Triage by keyboard.

/** @param {ParentNode | null | undefined} within @param {string} selector */
function find(within, selector) {
  const found = within?.querySelector(selector);
  return found instanceof HTMLElement ? found : undefined;
}

/** @param {Element} row */
function isOnScreen(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

document.addEventListener("keydown", (event) => {
  const focused = event.target instanceof HTMLElement ? event.target : document.body;
  if (event.ctrlKey || event.metaKey || event.altKey || focused.matches("textarea, select, input:not([type=checkbox])")) {
    return;
  }
  const rows = [...document.querySelectorAll("li.finding")];
  const row = rows.find((one) => one.contains(focused));
  if (event.key === "j" || event.key === "k") {
    const next = row ? rows[rows.indexOf(row) + (event.key === "j" ? 1 : -1)] : (rows.find(isOnScreen) ?? rows[0]);
    find(next, ".title")?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
  } else if (event.key === "/") {
    event.preventDefault();
    find(document, "input[name=q]")?.focus();
  } else if (/^[a-z]$/.test(event.key) && !event.repeat) {
    const key = `[data-key="${event.key}"]`;
    const forSelection = find(document, `.triage:has([name=finding]:checked) .selection ${key}`);
    const button = forSelection ?? find(document.getElementById("flash"), key);
    // Nobody judges a finding that they cannot see.
    if (!button && row && !isOnScreen(row)) row.scrollIntoView({ block: "center" });
    else (button ?? find(row, key))?.click();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.matches(".select-all")) {
    for (const box of target.form?.querySelectorAll("input[name=finding]") ?? []) {
      if (box instanceof HTMLInputElement) box.checked = target.checked;
    }
  }
});
