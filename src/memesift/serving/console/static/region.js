// A part of a page that is redrawn only when its data changes, and that keeps its focus and its open sections.

import { fill, h } from "./dom.js";

const nameOf = (control) => control.getAttribute("aria-label") ?? control.textContent;

/** `update(...data)` fills `element` with `draw(...data)`. */
export function region(draw, attributes = {}) {
  const element = h("div", { class: "stack region", tabindex: -1, ...attributes });
  const all = (selector) => [...element.querySelectorAll(selector)];
  let drawn;

  function update(...data) {
    if (drawn === (drawn = JSON.stringify(data))) return;
    const focused = element.contains(document.activeElement) && nameOf(document.activeElement);
    const opened = all("[open] > summary").map(nameOf);
    fill(element, draw(...data));
    for (const summary of all("summary")) summary.parentNode.open = opened.includes(nameOf(summary));
    if (focused === false) return;
    const same = all("button, summary, a, [tabindex]").find((control) => nameOf(control) === focused);
    (same ?? element).focus({ preventScroll: true });
  }

  return { element, update };
}
