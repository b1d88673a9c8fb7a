// The entry point. It shows the page that the URL's hash names, and passes it what follows a slash there.

import { visitor } from "./api.js";
import { attempt, showError } from "./dialogs.js";
import { byId } from "./dom.js";
import * as find from "./find.js";
import * as models from "./models.js";
import { watchOpenRaids } from "./open_raids.js";
import * as policies from "./policies.js";
import { openPreferences, setPreferences } from "./preferences.js";
import * as quality from "./quality.js";
import * as raids from "./raids.js";
import * as report from "./report.js";
import * as review from "./review.js";
import { askForKey, loadSession, signOut } from "./session.js";
import "./try.js";

const pages = [...document.querySelectorAll("[data-page]")];
const OPENERS = { review: review.show, raids: raids.show, find: find.show, policies: policies.show, models: models.show, quality: quality.show, report: report.show };

function route() {
  const [name, argument] = location.hash.slice(1).split("/");
  const shown = pages.find((page) => page.dataset.page === name) ?? pages[0];
  for (const page of pages) {
    page.hidden = page !== shown;
    document.querySelector(`nav [href="#${page.dataset.page}"]`).setAttribute("aria-current", !page.hidden && "page");
  }
  const heading = shown.querySelector("h1");
  document.title = `${heading.textContent} · memesift`;
  showError();
  OPENERS[shown.dataset.page]?.(argument);
  return heading;
}

setPreferences();
byId("preferences").addEventListener("click", () => openPreferences(!visitor.name && review.changeReviewer));
byId("sign-out").addEventListener("click", () => attempt(() => signOut(review.leave())));
addEventListener("signedout", askForKey);

// A held Enter or a double click presses a button once, on every page.
const ignore = (event) => {
  event.preventDefault();
  event.stopPropagation();
};
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && !event.target.matches("textarea") && ignore(event), true);
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && ignore(event), true);

if (await loadSession()) {
  for (const link of document.querySelectorAll("[data-admins]")) link.hidden = visitor.role !== "admin";
  route();
  watchOpenRaids();
  addEventListener("hashchange", () => visitor.role && route().focus({ preventScroll: true }));
}
