// The Try page: a verdict on any meme, with nothing recorded.

import { post } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { blurredPicture } from "./pictures.js";
import { decidedBy, showExplanation } from "./why.js";

const form = byId("trial");
const page = form.closest("section");
const picker = form.elements.image;
let address = null;

function preview(file) {
  URL.revokeObjectURL(address);
  address = file && URL.createObjectURL(file);
  const missing = file?.type.startsWith("video/")
    ? "A video has no preview. Its frames are scored, and its sound is not."
    : "This browser cannot show that file. It may still be scored.";
  fill(byId("preview"), file && blurredPicture(address, { missing }));
  fill(byId("outcome"), h("p", { class: "faint" }, "Give a picture, words or both, and press Score it. Nothing is stored."));
}

function take(event, { files }) {
  if (page.hidden || !files.length) return;
  event.preventDefault();
  const first = new DataTransfer();
  first.items.add(files[0]);
  picker.files = first.files;
  preview(files[0]);
  form.elements.text.focus();
}

/** Scores what is in the form. Without a `policy`, the service explains the one that decides. */
function score() {
  let sent;
  async function load(policy) {
    if (!policy) sent = new FormData(form); // it may have changed before "Try again"
    const why = await post(`review/api/try${policy ? `?policy=${policy}` : ""}`, sent).finally(!policy && showOutcome);
    return [why, [h("h2", {}, "Verdict"), decidedBy(why.verdict)]];
  }
  showExplanation(byId("outcome"), load);
}

/** Scrolls to the outcome once it is filled, because on a phone it lies below the form. */
const showOutcome = () => requestAnimationFrame(() => byId("outcome").scrollIntoView({ block: "nearest" }));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  score();
});
form.addEventListener("reset", () => preview());
picker.addEventListener("change", () => preview(picker.files[0]));
document.addEventListener("paste", (event) => take(event, event.clipboardData));
document.addEventListener("drop", (event) => take(event, event.dataTransfer));
document.addEventListener("dragover", (event) => page.hidden || event.preventDefault());
preview();
