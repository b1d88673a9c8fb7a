// Who is signed in, and the page that asks for a key.

import { attempt, say } from "./dialogs.js";
import { byId } from "./dom.js";
import { prefer } from "./preferences.js";
import { get, send, visitor } from "./service.js";

const SESSION = "review/api/session";
const LEAVE_MS = 2000;

/** Whether the console may open. If not, the page asks for a key, or says what is wrong. */
export async function enter() {
  try {
    Object.assign(visitor, await get(SESSION));
  } catch (failure) {
    if (failure.code === "unauthenticated") askForKey();
    else say(`${failure.message} Load this page again.`);
    return false;
  }
  if (visitor.name) prefer({ who: visitor.name });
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

/** `leaving` gives the questions in hand back, which needs the session. It is waited for only briefly. */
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
