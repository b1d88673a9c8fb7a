// Why a meme scored as it did.

import { openLoading } from "./dialogs.js";
import { badge, count, h, labelBadge, words } from "./dom.js";
import { get } from "./service.js";
import { thumbnail } from "./veil.js";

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

function scores({ verdict, picture_alone, text_alone }) {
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
    verdict.warnings.includes("no_text") &&
      h("p", { class: "faint" }, "Only the picture was scored. The model misses more without its words."),
  ];
}

function precedent(meme) {
  const { label } = meme;
  const credit = h("span", { class: "faint" }, `by ${label.who}`, label.reason && `: ${label.reason}`);
  const about = h("div", { class: "stack tight" }, words(meme.text), h("p", { class: "row" }, labelBadge(label), credit));
  return h("li", {}, thumbnail(meme), about);
}
