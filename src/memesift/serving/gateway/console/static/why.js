// Why a meme scored as it did.

import { openLoading } from "./dialogs.js";
import { badge, count, h, labelBadge, languageName, titled, words } from "./dom.js";
import { get } from "./service.js";
import { thumbnail } from "./veil.js";

const WARNINGS = {
  no_text: "The picture was scored without words: none were sent or read.",
  unsupported_language: "The model does not know this language, so a person must decide.",
  unreadable_text: "The picture has writing that could not be read, so a person must decide.",
};

export const explain = (meme, scores, signal) => get(`review/api/memes/${meme}/why`, { scores }, signal);

export function openWhy(meme, scores) {
  openLoading(scores ? "Why that score" : "Similar memes", async () => reasons(await explain(meme, scores)));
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
  const cause = verdict.warnings.includes("quarantined") ? "a quarantine" : verdict.source === "review" && "a person's label";
  return [
    h("p", { class: "row" }, badge(verdict.decision), cause ? `by ${cause}` : `by version ${verdict.model_version}`),
    h(
      "dl",
      { class: "scores" },
      bar("Score", verdict.score),
      halves && [bar("Picture alone", picture_alone), bar("Text alone", text_alone)],
    ),
    reading && titled("Read in the picture", reading),
    verdict.language && h("p", { class: "faint" }, `Language: ${languageName(verdict.language)}`),
    verdict.warnings.map((warning) => WARNINGS[warning] && h("p", { class: "faint" }, WARNINGS[warning])),
  ];
}

function precedent(meme) {
  const { label } = meme;
  const credit = h("span", { class: "faint" }, `by ${label.who}`, label.reason && `: ${label.reason}`);
  const about = h("div", { class: "stack tight" }, words(meme), h("p", { class: "row" }, labelBadge(label), credit));
  return h("li", {}, thumbnail(meme), about);
}
