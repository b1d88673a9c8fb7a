// The Try page: a verdict on any meme, with nothing recorded.

import { post, send } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { blurredPicture, placeholder } from "./pictures.js";
import { decidedBy, showExplanation } from "./why.js";

const form = byId("trial");
const page = form.closest("section");
const picker = form.elements.image;
let address = null;
let drawing = null; // aborts the call for the preview

function preview(file) {
  drawing?.abort();
  URL.revokeObjectURL(address);
  const { signal } = (drawing = new AbortController());
  const show = (content) => signal.aborted || fill(byId("preview"), content);
  show(file && placeholder("One moment…"));
  if (file) scoredViews(file, signal).then(show, (failure) => show(placeholder(failure.message)));
  fill(byId("outcome"), h("p", { class: "faint" }, "Give a picture, words or both, and press Score it. Nothing is stored."));
}

/** The service draws the file as the model sees it, so a video or an animation becomes the frames that are scored. */
async function scoredViews(file, signal) {
  const body = new FormData();
  body.set("image", file);
  const views = await send("review/api/views", { method: "POST", body, signal });
  address = URL.createObjectURL(await views.blob());
  return [blurredPicture(address), file.type.startsWith("video/") && h("p", { class: "faint" }, "These frames are scored. The sound is not.")];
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
