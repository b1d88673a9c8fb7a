// What this browser remembers.

import { open } from "./dialogs.js";
import { h } from "./dom.js";

const KEY = "memesift.preferences.1";

export const preferences = { who: "", language: "", blur: true, grey: true, theme: "system", keys: true, ...stored() };

function stored() {
  try {
    return JSON.parse(localStorage.getItem(KEY));
  } catch {
    return {};
  }
}

export function prefer(changes = {}) {
  Object.assign(preferences, changes);
  const { blur, grey, theme, keys } = preferences;
  Object.assign(document.documentElement.dataset, { blur, grey, theme, keys });
  try {
    localStorage.setItem(KEY, JSON.stringify(preferences));
  } catch {
    // A browser that stores nothing keeps them until the page closes.
  }
}

/** A reviewer who signed in with a key has its name, and so no `changeReviewer`. */
export function openPreferences(changeReviewer) {
  const check = (name, text) => {
    const onchange = (event) => prefer({ [name]: event.target.checked });
    return h("label", { class: "check" }, h("input", { type: "checkbox", checked: preferences[name], onchange }), text);
  };
  const themes = ["system", "light", "dark"].map((name) => h("option", { selected: name === preferences.theme }, name));
  const signOff = () => {
    dialog.close();
    changeReviewer();
  };
  const rename = changeReviewer && h("button", { onclick: signOff }, "Change name");
  const dialog = open(
    "Preferences",
    h(
      "div",
      { class: "stack" },
      check("blur", "Blur pictures until I ask"),
      check("grey", "Keep pictures grey until I ask"),
      check("keys", "Answer with single keys"),
      h("label", {}, "Theme", h("select", { onchange: (event) => prefer({ theme: event.target.value }) }, themes)),
      preferences.who &&
        h("p", { class: "row" }, `Reviewing as ${preferences.who}.`, rename),
    ),
  );
}
