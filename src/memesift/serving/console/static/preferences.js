// The preferences that this browser stores, and the dialog that changes them.

import { open } from "./dialogs.js";
import { h } from "./dom.js";

const KEY = "memesift.preferences.1";

export const preferences = { who: "", language: "", policy: "", blur: true, grey: true, theme: "system", keys: true, ...stored() };

function stored() {
  try {
    return JSON.parse(localStorage.getItem(KEY));
  } catch {
    return {};
  }
}

export function setPreferences(changes = {}) {
  Object.assign(preferences, changes);
  const { blur, grey, theme, keys } = preferences;
  Object.assign(document.documentElement.dataset, { blur, grey, theme, keys });
  try {
    localStorage.setItem(KEY, JSON.stringify(preferences));
  } catch {
    // Without storage, the preferences last until the page closes.
  }
}

/** `changeReviewer` is false for a reviewer who signed in with a key, because the key sets the name. */
export function openPreferences(changeReviewer) {
  const check = (name, text) => {
    const onchange = (event) => setPreferences({ [name]: event.target.checked });
    return h("label", { class: "check" }, h("input", { type: "checkbox", checked: preferences[name], onchange }), text);
  };
  const themes = ["system", "light", "dark"].map((name) => h("option", { selected: name === preferences.theme }, name));
  const changeName = () => {
    dialog.close();
    changeReviewer();
  };
  const rename = changeReviewer && h("button", { onclick: changeName }, "Change name");
  const dialog = open(
    "Preferences",
    h(
      "div",
      { class: "stack" },
      check("blur", "Blur pictures until I ask"),
      check("grey", "Keep pictures grey until I ask"),
      check("keys", "Answer with single keys"),
      h("label", {}, "Theme", h("select", { onchange: (event) => setPreferences({ theme: event.target.value }) }, themes)),
      preferences.who &&
        h("p", { class: "row" }, `Reviewing as ${preferences.who}.`, rename),
    ),
  );
}
