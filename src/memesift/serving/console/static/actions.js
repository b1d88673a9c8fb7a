// Undo, reversal and quarantine, which both the Review page and the History dialog offer.

import { post, send } from "./api.js";
import { confirm } from "./dialogs.js";
import { h, labelBadge, when } from "./dom.js";
import { credit } from "./label_status.js";
import { checkPictures } from "./pictures.js";
import { preferences } from "./preferences.js";

/** Undoes a label. One that has been erased meanwhile counts as undone. */
export async function undoLabel({ label_id }) {
  try {
    await send(`v1/labels/${label_id}?${new URLSearchParams({ who: preferences.who })}`, { method: "DELETE" });
  } catch (failure) {
    if (failure.code !== "not_found") throw new Error(`The undo is not confirmed. ${failure.message}`);
  }
}

/** Resolves to true if `label` is missing or is the moderator's own, and otherwise asks before it is reversed. */
export async function mayReverse(label, action = "Reverse it") {
  if (!label || label.who === preferences.who) return true;
  return confirm(
    "Reverse a colleague's label?",
    action,
    h("p", {}, "It was labelled ", labelBadge(label), " ", credit(label), `, ${when(label.created_at)}.`),
    label.reason && h("p", { class: "faint words" }, "Reason: ", h("bdi", {}, label.reason)),
  );
}

/** Returns the quarantine, or null if the person cancelled. `subject` has a verdict's `id`, a `review` or a `meme`. */
export async function askToQuarantine(subject) {
  const reason = h("input", { maxlength: 2000, autocomplete: "off" });
  const meaning =
    "For a picture that may be illegal. It leaves the console, training and exports with all its copies, and is " +
    "blocked whatever its text. Only an admin can undo this.";
  const note = h("label", {}, "A note for the admin", reason);
  if (!(await confirm("Quarantine this picture?", "Quarantine", h("p", {}, meaning), note))) return null;
  const given = await post("v1/quarantines", { ...subject, who: preferences.who, reason: reason.value || null });
  await checkPictures();
  return given;
}
