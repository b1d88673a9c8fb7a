// Form fields that show the service's complaints beside themselves.

import { capitalised, fill, h } from "./dom.js";

/** Returns a labelled field for a control that has a `name`, with a hint and a place for its error. */
export function field(text, control, hint) {
  const id = (part) => `${control.name}-${part}`;
  control.setAttribute("aria-describedby", `${id("error")} ${id("hint")}`);
  const error = h("p", { id: id("error"), class: "invalid", "data-error": control.name });
  return h("div", { class: "stack tight" }, h("label", {}, text, control), error, h("p", { id: id("hint"), class: "faint" }, hint));
}

/** The place for an error that belongs to no one field. */
export const formError = () => h("p", { class: "invalid", role: "alert", "data-error": "" });

/** Shows each of an `ApiError`'s messages by its field, and moves to the first. With no `failure`, it clears them. */
export function showFormErrors(form, failure) {
  const messages = new Map(Object.entries(failure?.fields ?? {}));
  const places = [...form.querySelectorAll("[data-error]")];
  if (failure && !places.some((place) => messages.has(place.dataset.error))) messages.set("", failure.message);
  for (const place of places) {
    const message = messages.get(place.dataset.error);
    fill(place, message && capitalised(message).replace(/\b$/, "."));
    form.elements[place.dataset.error]?.setAttribute("aria-invalid", Boolean(message));
  }
  form.querySelector("[aria-invalid=true]")?.focus();
}
