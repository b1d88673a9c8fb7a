// Signing in and out, and the page that asks for a key.

import { get, send, visitor } from "./api.js";
import { attempt, showError } from "./dialogs.js";
import { byId } from "./dom.js";
import { setPreferences } from "./preferences.js";

const SESSION = "review/api/session";
const LEAVE_MS = 2000;

/** Returns true if the console may open. Otherwise it asks for a key, or shows the error. */
export async function loadSession() {
  try {
    Object.assign(visitor, await get(SESSION));
  } catch (failure) {
    if (failure.code === "unauthenticated") askForKey();
    else showError(`${failure.message} Load this page again.`);
    return false;
  }
  if (visitor.name) setPreferences({ who: visitor.name });
  byId("sign-out").hidden = !visitor.name;
  return true;
}

export function askForKey() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const each of document.querySelectorAll("nav, #sign-out, #preferences, [data-page]")) each.hidden = true;
  document.title = "Sign in · memesift";
  byId("sign-in").hidden = false;
  byId("key").focus();
}

/** Waits briefly for `leaving`, which releases the held tasks and needs the session, and then signs out. */
export async function signOut(leaving) {
  await Promise.race([leaving, new Promise((resolve) => setTimeout(resolve, LEAVE_MS))]);
  await send(SESSION, { method: "DELETE" });
  location.reload();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = byId("key").value.replace(/[^!-~]/g, ""); // all that a header can carry
  attempt(async () => {
    await send(SESSION, { method: "POST", headers: { Authorization: `Bearer ${key}` } }).catch((failure) => {
      if (failure.code === "unauthenticated") throw new Error("That key is wrong, or has been revoked.");
      throw failure.code === "forbidden" ? new Error("That key can only classify. Ask for one with the role review.") : failure;
    });
    location.reload();
  });
});
