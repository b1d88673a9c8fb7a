// Shows pictures blurred and grey until the moderator asks to see them.

import { pictureUrl, post, visitor } from "./api.js";
import { fill, h } from "./dom.js";

const CHECK_MS = 2000;
let checking = false;

/** Returns the element for a picture. If `meme` is given, it is removed once that meme is quarantined or erased. */
export function blurredPicture(source, { meme, key, missing = "The picture was not kept." } = {}) {
  // A tall strip cannot be read when it is made to fit.
  const onload = () => veil.classList.toggle("long", image.naturalHeight > 2 * image.naturalWidth);
  const image = h("img", { src: source, alt: "", onload, onerror: () => veil.replaceWith(placeholder(missing)) });
  const hint = h("span", { class: "hint" }, "Show", h("span", { class: "unseen" }, " picture"), key && h("kbd", {}, key));
  const toggle = () => veil.setAttribute("aria-pressed", veil.getAttribute("aria-pressed") === "false");
  const veil = h("button", { type: "button", class: "veil", "aria-pressed": "false", onclick: toggle }, image, hint);
  if (key) veil.dataset.key = key.toLowerCase();
  return meme ? h("div", { "data-meme": meme }, veil) : veil;
}

export const thumbnail = ({ meme, has_picture }) =>
  h("div", { class: "thumbnail" }, has_picture ? blurredPicture(pictureUrl(meme), { meme, missing: "Not kept" }) : placeholder("Text only"));

export const placeholder = (text) => h("p", { class: "placeholder" }, text);

/** Removes the pictures that may no longer be seen, and names their memes in the event `withdrawn`. */
export async function checkPictures() {
  const places = () => [...document.querySelectorAll("[data-meme]")];
  const shown = [...new Set(places().map((place) => place.dataset.meme))];
  if (!shown.length) return;
  const memes = await post("review/api/quarantined", { memes: shown }, AbortSignal.timeout(5 * CHECK_MS)).catch(() => []);
  if (!memes.length) return;
  for (const place of places()) if (memes.includes(place.dataset.meme)) fill(place, placeholder("Withdrawn"));
  dispatchEvent(new CustomEvent("withdrawn", { detail: memes }));
}

async function checkIfVisible() {
  if (checking || document.hidden || !visitor.role) return;
  checking = true;
  await checkPictures();
  checking = false;
}

setInterval(checkIfVisible, CHECK_MS);
document.addEventListener("visibilitychange", checkIfVisible);
