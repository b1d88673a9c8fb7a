// A picture that stays blurred and grey until it is asked for.

import { h } from "./dom.js";
import { pictureOf } from "./service.js";

export function veiled(source, { key, missing = "The picture was not kept." } = {}) {
  // A tall strip cannot be read when it is made to fit.
  const onload = () => veil.classList.toggle("long", image.naturalHeight > 2 * image.naturalWidth);
  const image = h("img", { src: source, alt: "", onload, onerror: () => veil.replaceWith(placeholder(missing)) });
  const hint = h("span", { class: "hint" }, "Show", h("span", { class: "unseen" }, " picture"), key && h("kbd", {}, key));
  const toggle = () => veil.setAttribute("aria-pressed", veil.getAttribute("aria-pressed") === "false");
  const veil = h("button", { type: "button", class: "veil", "aria-pressed": "false", onclick: toggle }, image, hint);
  return veil;
}

export const thumbnail = ({ meme, has_picture }) =>
  h("div", { class: "thumbnail" }, has_picture ? veiled(pictureOf(meme), { missing: "Not kept" }) : placeholder("Text only"));

const placeholder = (text) => h("p", { class: "placeholder" }, text);
