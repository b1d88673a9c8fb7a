// The Why dialog: a meme's scores, and the most similar memes that people have labelled.

import { get } from "./api.js";
import { openLoading } from "./dialogs.js";
import { badge, count, h, labelBadge, languageName, titled, words } from "./dom.js";
import { fetchPreview, labelStatus } from "./label_status.js";
import { thumbnail } from "./pictures.js";

const WARNINGS = {
  no_text: "The picture was scored without words: none were sent or read.",
  unsupported_language: "The model does not know this language, so a person must decide.",
  unreadable_text: "The picture has writing that could not be read, so a person must decide.",
  missing_input: "The model reads only pictures or only words, and this has none, so a person must decide.",
  frames_skipped: "The video has more shots or writing than were scored, so a person must decide.",
  cut_off: "The picture's file ends early, so only part of it was scored.",
  labels_unavailable: "People's labels could not be read, so it is not allowed.",
  quarantined: "The picture is in quarantine, so it is blocked whatever its score.",
};

export const explain = (meme, scores, signal) => get(`review/api/memes/${meme}/why`, { scores }, signal);

/** Opens the dialog. Given the `subject` of a post or a meme, it also shows the scores and the label in force. */
export function openWhy(meme, subject) {
  openLoading(subject ? "Why that score" : "Similar memes", async () => {
    const [why, preview] = await Promise.all([explain(meme, Boolean(subject)), subject && fetchPreview(subject)]);
    return [preview && labelStatus(preview), reasons(why)];
  });
}

/** Returns an element that says who decided a verdict that belongs to no post. */
export function decidedBy({ decision, warnings, source }) {
  const cause = warnings.includes("quarantined") ? "a quarantine" : source === "review" ? "a person's label" : "the model";
  return h("p", { class: "row" }, badge(decision), `by ${cause}`);
}

export function reasons(why) {
  return [
    why.verdict && scores(why),
    h("h3", {}, "The most similar memes that people have labelled"),
    why.precedents.length
      ? h("ul", { class: "hits" }, why.precedents.map(precedent))
      : h("p", { class: "faint" }, "There is none yet. Memes appear here once they are labelled in Review."),
    why.uncompared > 0 &&
      h("p", { class: "faint" }, `${count(why.uncompared)} labelled memes were not compared yet. A retrain reads them all.`),
  ];
}

function scores({ verdict, reading, picture_alone, text_alone }) {
  const bar = (name, score) => [
    h("dt", {}, name),
    h("dd", {}, h("meter", { value: score, "aria-label": name }), h("span", {}, score.toFixed(3))),
  ];
  const halves = picture_alone !== null && text_alone !== null;
  return [
    verdict.warnings.map((warning) => h("p", { class: "notice" }, WARNINGS[warning] ?? warning)),
    h("h3", {}, `As version ${verdict.model_version} scores it now`),
    h(
      "dl",
      { class: "scores" },
      bar("Score", verdict.score),
      halves && [bar("Picture alone", picture_alone), bar("Text alone", text_alone)],
    ),
    reading && titled("Read in the picture", reading),
    verdict.language && h("p", { class: "faint" }, `Language: ${languageName(verdict.language)}`),
  ];
}

function precedent(meme) {
  const { label } = meme;
  const credit = h("span", { class: "faint" }, `by ${label.who}`, label.reason && `: ${label.reason}`);
  const about = h("div", { class: "stack tight" }, words(meme), h("p", { class: "row" }, labelBadge(label), credit));
  return h("li", {}, thumbnail(meme), about);
}
