// Keeps the list of open raids, and shows their number in the navigation of every page.

import { get, visitor } from "./api.js";
import { byId, count, fill, h, plural } from "./dom.js";

const POLL_MS = 10_000;
let latest = null;

export const raidSize = ({ posts, senders }) => `${plural(posts, "post")} from ${plural(senders, "sender")}`;

/** Returns the open raids, the largest first, and also sends them in the event `openraids`. */
export async function refreshOpenRaids() {
  const asked = (latest = get("v1/raids"));
  const raids = await asked;
  if (asked === latest) {
    fill(byId("open-raids"), count(raids.length), h("span", { class: "unseen" }, " open")).hidden = !raids.length;
    dispatchEvent(new CustomEvent("openraids", { detail: raids }));
  }
  return raids;
}

/** A failure leaves the earlier number, since the page's own requests report that the service is away. */
export const checkOpenRaids = () => !document.hidden && visitor.role && refreshOpenRaids().catch(() => null);

export function watchOpenRaids() {
  checkOpenRaids();
  setInterval(checkOpenRaids, POLL_MS);
  document.addEventListener("visibilitychange", checkOpenRaids);
}
