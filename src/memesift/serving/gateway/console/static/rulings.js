// What a moderator can do from more than one page.

import { confirm } from "./dialogs.js";
import { h } from "./dom.js";
import { preferences } from "./preferences.js";
import { post, send } from "./service.js";

export function undoLabel({ label_id }) {
  return send(`v1/labels/${label_id}?${new URLSearchParams({ who: preferences.who })}`, { method: "DELETE" });
}

/** `subject` has a verdict's `id` or a `review`. Gives the quarantine, or null if the person did not go on. */
export async function askToQuarantine(subject) {
  const reason = h("input", { maxlength: 2000, autocomplete: "off" });
  const meaning =
    "For a picture that may be illegal. It leaves the console, training and exports with all its copies, and is " +
    "blocked whatever its text. Only an admin can undo this.";
  const note = h("label", {}, "A note for the admin", reason);
  if (!(await confirm("Quarantine this picture?", "Quarantine", h("p", {}, meaning), note))) return null;
  return post("v1/quarantines", { ...subject, who: preferences.who, reason: reason.value || null });
}
