// Single-key shortcuts. A key clicks the control that lists it in `data-key`, so it can do nothing that a click could not.

import { preferences } from "./preferences.js";

/** Handles keys for the controls in `page`. A text field takes the focus, and Enter or Escape calls `leaveField`. */
export function listenForKeys(page, isActive, leaveField) {
  const isField = (element) => element.matches("input:not([type])");
  document.addEventListener("keydown", (event) => {
    if (page.hidden || !isActive() || document.querySelector("dialog[open]")) return;
    if (isField(event.target) && ["Enter", "Escape"].includes(event.key)) return leaveField();
    const key = /^[a-z\d]$/i.test(event.key) ? event.key : event.code?.match(/^(?:Key|Digit)(.)$/)?.[1]; // by position, in other layouts
    const target = key && page.querySelector(`[data-key~="${key.toLowerCase()}"]`);
    const typing = isField(event.target) || event.target.matches("select");
    if (!target || typing || !preferences.keys || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (isField(target)) target.focus();
    else target.click();
  });
}
