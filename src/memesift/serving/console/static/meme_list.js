// An item in a list of memes: a veiled thumbnail, the meme's words, and whatever the page adds.

import { fill, h, words } from "./dom.js";
import { thumbnail } from "./pictures.js";

/** `meme` has `meme`, `has_picture` and the meme's words. The item belongs in a `ul` with the class `hits`. */
export const memeItem = (meme, ...more) => h("li", {}, thumbnail(meme), h("div", { class: "stack tight" }, words(meme), more));

addEventListener("withdrawn", ({ detail: memes }) => {
  for (const picture of document.querySelectorAll(".hits [data-meme]")) {
    if (memes.includes(picture.dataset.meme)) fill(picture.closest("li"), h("p", { class: "faint gone" }, "This post is now in quarantine, or erased."));
  }
});
