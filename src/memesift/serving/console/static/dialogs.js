// Dialogs, loading states and the error line.

import { fill, h } from "./dom.js";

let opened = 0;

/** Shows an error on the page and in every dialog, so that no dialog hides it. With no message, it clears the error. */
export function showError(message) {
  for (const place of document.querySelectorAll(".trouble")) fill(place, message);
}

/** Runs `work`, and shows its failure, if any, at the top of the page. */
export async function attempt(work, { keepError = false } = {}) {
  if (!keepError) showError();
  try {
    return await work();
  } catch (failure) {
    showError(failure.message);
  }
}

/** Fills `place` with the result of `load`, or with its error and a retry button. Only the latest call counts. */
export async function loadInto(place, load, meanwhile = "One moment…") {
  const waiting = h("p", { class: "faint" }, meanwhile);
  fill(place, waiting);
  const content = await load().catch((failure) => [
    h("p", { class: "notice", role: "alert" }, failure.message),
    h("div", {}, h("button", { type: "button", onclick: () => loadInto(place, load, meanwhile) }, "Try again")),
  ]);
  if (waiting.parentNode === place) fill(place, content);
}

export function open(title, ...content) {
  const id = `dialog-${++opened}`;
  const close = h("button", { class: "quiet", onclick: () => dialog.close() }, "Close ", h("kbd", {}, "Esc"));
  const top = h("div", { class: "row spread" }, h("h2", { id, tabindex: -1 }, title), close);
  const errorLine = h("p", { class: "notice trouble", role: "alert" });
  const dialog = h("dialog", { "aria-labelledby": id, onclose: () => dialog.remove() }, top, errorLine, content);
  document.body.append(dialog);
  dialog.showModal();
  close.focus();
  return dialog;
}

export function openLoading(title, load) {
  const place = h("div", { class: "stack" });
  loadInto(place, load);
  return open(title, place);
}

/** Opens a dialog, and resolves to true if the person confirmed. */
export function confirm(title, action, ...content) {
  const button = h("button", { class: "primary", value: "yes" }, action);
  const form = h("form", { method: "dialog", class: "stack" }, content, h("div", {}, button));
  const dialog = open(title, form);
  form.elements[0].focus();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}
