// The Review page: one meme at a time.

import { attempt, openLoading, say } from "./dialogs.js";
import { badge, byId, count, fill, h, labelBadge, languageName, words } from "./dom.js";
import { prefer, preferences } from "./preferences.js";
import { Hand } from "./questions.js";
import { askToQuarantine, undoLabel } from "./rulings.js";
import { get, post } from "./service.js";
import { veiled } from "./veil.js";
import { explain, openWhy } from "./why.js";

const LOOK_AGAIN_MS = 4000;
const RETRY_MS = 100;
const PICKED = "It was picked for a person to check.";
// Two kinds share their words: a moderator who knows that the model is sure is swayed by it.
const CAUSES = {
  appeal: ["Appeal", "Its author contests the decision on it."],
  report: ["Report", "A user reported it."],
  flagged: ["Held", "The post is held until a person has seen it."],
  lesson: ["Lesson", "Its label would teach the model something new."],
  pseudo_label: ["Spot check", PICKED],
  audit: ["Spot check", PICKED],
  file: ["From a file", "It was queued to be labelled."],
};
const ACTIONS = {
  h: () => label(true),
  n: () => label(false),
  s: skip,
  u: undo,
  q: quarantine,
  v: () => byId("stage").querySelector(".veil")?.click(),
  r: () => byId("reason").focus(),
  o: () => byId("post-only").click(),
  w: () => card && openWhy(card.question.meme, false),
  l: () => answers.at(-1)?.label && openWhy(answers.at(-1).question.meme, true),
  p: () => openLoading("Policy", async () => h("p", { class: "words", tabindex: 0 }, await get("review/api/policy"))),
};

const page = document.querySelector("[data-page=review]");
let hand = null;
let card = null;
let busy = false;
let unreadable = false; // the queue, when it was last asked
let scoring = null; // aborts the call for the last answer's score
let answers = []; // each { question, label }, with no label for a skip

export function show() {
  byId("welcome").hidden = Boolean(preferences.who);
  byId("desk").hidden = !preferences.who;
  if (preferences.who && !hand) {
    hand = new Hand(preferences.who, preferences.language);
    step(advance);
  }
}

export function changeReviewer() {
  leave();
  answers = [];
  showLast();
  prefer({ who: "" });
  location.hash = "review";
  show();
}

export function leave() {
  const givenUp = hand?.giveUp();
  hand = card = null;
  return givenUp;
}

/** One at a time, so that a double press cannot answer a meme that nobody has seen. */
async function step(work, options) {
  if (busy) return;
  busy = true;
  page.setAttribute("aria-busy", true);
  await attempt(work, options);
  page.setAttribute("aria-busy", (busy = false));
}

async function advance() {
  card = null;
  try {
    card = await hand.draw();
    unreadable = false;
  } catch (failure) {
    unreadable = true;
    showStage(blank("The queue cannot be read", "Nothing that you answered is lost. This page keeps trying."));
    throw failure;
  }
  showStage(card ? meme(card) : nothingWaits());
  showTally();
}

/** Runs `act` on the question that is shown, if it is still ours, and moves on. */
function answer(act) {
  return step(async () => {
    if (!card) return;
    const { question } = card;
    if (await hand.hold(question)) await act(question);
    else say("That meme already had an answer, or had gone to another moderator, so this answer was not stored.");
    hand.discard(question);
    await advance();
  });
}

function label(hateful) {
  const scope = byId("post-only").checked ? "post" : "meme";
  const reason = byId("reason").value.trim() || null;
  return answer(async (question) => {
    const given = await post("v1/labels", { review: question.review, who: preferences.who, hateful, reason, scope });
    answers.push({ question, label: given });
    showLast();
  });
}

function skip() {
  return answer(async (question) => {
    await hand.skip(question);
    answers.push({ question });
    showLast();
  });
}

/** Even if the question has gone to someone else: they should not have to see it. */
function quarantine() {
  return step(async () => {
    const given = card?.picture && (await askToQuarantine({ review: card.question.review }));
    if (!given) return;
    hand.discard(card.question);
    answers = [];
    showLast(`The picture is in quarantine ${given.quarantine_id}. Give an admin that number.`);
    await advance();
  });
}

function undo() {
  return step(async () => {
    if (!answers.length) return;
    const { question, label } = answers.at(-1);
    if (label) await undoLabel(label);
    answers.pop();
    showLast("Undone.");
    if (await hand.putBack(question, card)) await advance();
    else say("It is undone, but the meme is no longer yours to answer. You can look it up in Find.");
  });
}

function showStage(content) {
  const hadFocus = byId("desk").contains(document.activeElement);
  fill(byId("stage"), content);
  byId("about").hidden = byId("verdicts").hidden = !card;
  if (hadFocus && !byId("desk").contains(document.activeElement)) page.querySelector("h1").focus();
  if (!card) return;
  const { kind, context, id } = card.question;
  const [name, cause] = CAUSES[kind];
  const quotes = context.map((text) => h("blockquote", { class: "words", dir: "auto" }, text));
  fill(byId("cause"), h("h2", {}, "Why it is here"), h("p", {}, badge(name, "plain"), " ", cause), quotes);
  byId("reason").value = "";
  Object.assign(byId("post-only"), { checked: false, disabled: !id });
  button("q").disabled = !card.picture;
}

function meme({ question, picture }) {
  const missing = "The picture cannot be loaded. Skip this meme, and tell an admin if it happens again.";
  return [picture && veiled(picture, { key: "V", missing }), words(question)];
}

const blank = (title, ...advice) => h("div", { class: "blank" }, h("h2", {}, title), h("p", {}, advice));

function nothingWaits() {
  if (preferences.language) {
    return blank(`Nothing in ${languageName(preferences.language)} is waiting`, "Choose any language to see the rest.");
  }
  return blank(
    "Nothing is waiting",
    "Held posts, reports and appeals appear here by themselves. To label memes of your own, run ",
    h("code", {}, "memesift data queue FILE"),
    ". To learn from the labels so far, run ",
    h("code", {}, "memesift retrain"),
    ".",
  );
}

function showLast(instead) {
  const last = answers.at(-1);
  scoring?.abort(); // a browser has six connections, and slow scores must not take them from labels
  scoring = new AbortController();
  button("u").disabled = !last;
  button("l").disabled = !last?.label;
  if (instead || !last?.label) return fill(byId("last"), instead ?? (last ? "Skipped." : "None yet."));
  const score = h("span");
  const outranked = last.label.warnings.includes("outranked") && " An appeal's or an admin's label stands over it.";
  fill(byId("last"), labelBadge(last.label), " ", score, outranked);
  scoreOf(last.question, scoring).then(
    (value) => fill(score, "The model scored it ", h("strong", {}, value.toFixed(2)), "."),
    () => fill(score, "It is stored. The model's score cannot be had just now."),
  );
}

async function scoreOf({ id, meme }, { signal }) {
  return (id ? await get("v1/verdicts", { id }, signal) : (await explain(meme, true, signal)).verdict).score;
}

async function showTally() {
  const state = await get("v1/reviews").catch(() => null);
  const waiting = state && Object.values(state.waiting).reduce((sum, { size }) => sum + size, 0);
  const labelled = answers.filter((each) => each.label).length;
  fill(byId("tally"), `${count(labelled)} labelled`, state && ` · ${count(waiting)} waiting`);
  showLanguages(state?.languages ?? {});
}

/** The options are replaced only if they have changed, as the list may be open. */
function showLanguages(waiting) {
  const codes = [...new Set([...Object.keys(waiting), preferences.language])].filter(Boolean).sort();
  const options = [["", "any language"], ...codes.map((code) => [code, `${languageName(code)} (${count(waiting[code] ?? 0)})`])];
  const select = byId("language");
  if (select.textContent !== options.map(([, text]) => text).join("")) {
    fill(select, options.map(([value, text]) => h("option", { value }, text)));
  }
  select.value = preferences.language;
  byId("language-filter").hidden = !codes.length;
}

/** The questions in hand go back first, or they could not be given out again. */
function changeLanguage() {
  if (busy) return setTimeout(changeLanguage, RETRY_MS);
  return step(async () => {
    await hand?.settled();
    await leave();
    hand = new Hand(preferences.who, preferences.language);
    await advance();
  });
}

const button = (key) => page.querySelector(`[data-key=${key}]`);

for (const each of page.querySelectorAll("[data-key]")) {
  each.addEventListener("click", (event) => event.detail < 2 && ACTIONS[each.dataset.key]());
}

document.addEventListener("keydown", (event) => {
  const latin = /^[a-z]$/i.test(event.key) ? event.key : event.code?.match(/^Key(.)$/)?.[1]; // by place, in other scripts
  const action = ACTIONS[latin?.toLowerCase()];
  if (event.target === byId("reason") && ["Enter", "Escape"].includes(event.key)) return byId("verdicts").focus();
  const elsewhere = page.hidden || !hand || document.querySelector("dialog") || event.target.matches("input:not([type]), select");
  if (!action || elsewhere || !preferences.keys || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

byId("language").addEventListener("change", (event) => {
  prefer({ language: event.target.value });
  changeLanguage();
});

byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  prefer({ who: event.target.elements.who.value.trim() });
  show();
  page.querySelector("h1").focus();
});

setInterval(() => {
  if (hand && !card && !page.hidden && !document.hidden) step(advance, { keepTrouble: !unreadable });
}, LOOK_AGAIN_MS);
addEventListener("pagehide", leave);
addEventListener("pageshow", (event) => event.persisted && !page.hidden && show());
