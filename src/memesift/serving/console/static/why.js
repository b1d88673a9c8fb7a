// The Why dialog: a meme's scores, and the most similar memes that people have labelled.

import { get } from "./api.js";
import { decider } from "./deciders.js";
import { loadInto, open, openLoading } from "./dialogs.js";
import { badge, count, h, labelBadge, languageName, titled } from "./dom.js";
import { enabledNames, isHateAlone, policyPicker, refreshPolicies } from "./known_policies.js";
import { fetchPreview, labelStatus } from "./label_status.js";
import { memeItem } from "./meme_list.js";
import { formatScore, hasSeveralPolicies } from "./policy_scores.js";

const WARNINGS = {
  no_text: "The picture was scored without words: none were sent or read.",
  unsupported_language: "The model does not know this language, so a person must decide.",
  unreadable_text: "The picture has writing that could not be read, so a person must decide.",
  missing_input: "The model reads only pictures or only words, and this has none, so a person must decide.",
  frames_skipped: "The video has more shots or writing than were scored, so a person must decide.",
  cut_off: "The picture's file ends early, so only part of it was scored.",
  labels_unavailable: "People's labels could not be read, so it is not allowed.",
  quarantined: "The picture is in quarantine, so its score decides nothing.",
  policy_unavailable: "A policy's model could not run, so a person must decide.",
};

export const explain = (meme, policy, scores, signal) => get(`review/api/memes/${meme}/why`, { policy, scores }, signal);

/** Opens a dialog that has no score, for a moderator who has yet to answer. */
export function openSimilar(meme, policy) {
  openLoading("Similar memes", async () => precedents(await explain(meme, policy, false)));
}

/**
 * Opens the dialog for the `subject` of a post or a meme. With `alone`, it shows no other policy's score, as the
 * moderator may yet be asked about those.
 */
export function openWhy(meme, subject, policy, { alone = false, hidesLabels = false } = {}) {
  const place = h("div", { class: "stack" });
  async function load(policy) {
    const [why, preview] = await Promise.all([explain(meme, policy, true), fetchPreview({ ...subject, policy })]);
    return [why, !hidesLabels && labelStatus(preview, { blind: alone })];
  }
  showExplanation(place, load, policy, { alone });
  open("Why that score", place);
}

/**
 * Fills `place` with a meme's scores and with the reasons for one policy's, and lets the person choose another policy.
 * `load` takes a policy's name, and returns its explanation and the elements to show above that.
 */
export function showExplanation(place, load, policy, { alone = false } = {}) {
  return loadInto(place, async () => {
    const [[why, above]] = await Promise.all([load(policy), refreshPolicies()]);
    const { verdict, reading } = why;
    const isListed = !alone && hasSeveralPolicies(verdict);
    const read = [
      reading && titled("Read in the picture", reading),
      verdict.language && h("p", { class: "faint" }, `Language: ${languageName(verdict.language)}`),
    ];
    const reasons = h("div", { class: "stack" }, scoresOf(why), !isListed && read, precedents(why));
    const choose = (name) => loadInto(reasons, () => load(name).then(([other]) => [scoresOf(other), precedents(other)]));
    return [
      above,
      verdict.warnings.map((warning) => h("p", { class: "notice" }, WARNINGS[warning] ?? warning)),
      isListed && [allScores(verdict), read, policyPicker("Look into", Object.keys(verdict.policies), why.policy, choose)],
      reasons,
    ];
  });
}

/** Returns an element that says who decided a verdict that belongs to no post. */
export const decidedBy = (verdict) => h("p", { class: "row" }, badge(verdict.decision), decider(verdict));

const bar = (name, score, ...more) => [
  h("dt", {}, name),
  h("dd", {}, h("meter", { value: score ?? 0, "aria-label": name }), h("span", {}, formatScore(score, 3)), more),
];

function allScores({ policies }) {
  const decided = (verdict) => [
    h("span", { class: "decided" }, badge(verdict.decision)),
    verdict.decided_by !== "model" && h("span", { class: "decider faint" }, decider(verdict)),
  ];
  const bars = Object.entries(policies).map(([name, each]) => bar(name, each.score, decided(each)));
  return [h("h3", {}, "As each policy scores it now"), h("dl", { class: "scores" }, bars)];
}

function scoresOf({ policy, verdict, picture_alone, text_alone }) {
  const scored = verdict.policies[policy];
  const halves = picture_alone !== null && text_alone !== null;
  return [
    h("h3", {}, `As version ${scored.model_version}${hasSeveralPolicies(verdict) ? ` of ${policy}` : ""} scores it now`),
    h("dl", { class: "scores" }, bar("Score", scored.score), halves && [bar("Picture alone", picture_alone), bar("Text alone", text_alone)]),
  ];
}

function precedents({ policy, precedents, uncompared }) {
  return [
    h("h3", {}, "The most similar memes that people have labelled", !isHateAlone(enabledNames(policy)) && ` for ${policy}`),
    precedents.length
      ? h("ul", { class: "hits" }, precedents.map(precedent))
      : h("p", { class: "faint" }, "There is none yet. Memes appear here once they are labelled in Review."),
    uncompared > 0 && h("p", { class: "faint" }, `${count(uncompared)} labelled memes were not compared yet. A retrain reads them all.`),
  ];
}

function precedent(meme) {
  const { label } = meme;
  const credit = h("span", { class: "faint" }, `by ${label.who}`, label.reason && `: ${label.reason}`);
  return memeItem(meme, h("p", { class: "row" }, labelBadge(label), credit));
}
