// The Review page: one meme at a time.

import { attempt, openLoading, say } from "./dialogs.js";
import { badge, byId, fill, h, labelBadge, languageName, words } from "./dom.js";
import { LabelControl, remarksOn } from "./labelling.js";
import { prefer, preferences } from "./preferences.js";
import { Hand } from "./questions.js";
import { askToQuarantine, undoLabel } from "./rulings.js";
import { get } from "./service.js";
import { subjectOf } from "./standing.js";
import { showTally } from "./tally.js";
import { veiled } from "./veil.js";
import { explain, openWhy } from "./why.js";

const LOOK_AGAIN_MS = 4000;
const RETRY_MS = 100;
const NARROW = matchMedia("(max-width: 50rem)");
const PICKED = "It was picked for a person to check.";
// Two kinds share their words: a moderator who knows that the model is sure is swayed by it.
const CAUSES = {
  appeal: ["Appeal", "Its author contests the decision."],
  report: ["Report", "A user reported it."],
  flagged: ["Held", "The post is held until a person has seen it."],
  lesson: ["Lesson", "Its label would teach the model something new."],
  pseudo_label: ["Spot check", PICKED],
  audit: ["Spot check", PICKED],
  file: ["From a file", "It was queued to be labelled."],
};
const BLIND = ["lesson", "pseudo_label", "audit"];
const ACTIONS = {
  u: undo,
  q: quarantine,
  w: () => card && openWhy(card.question.meme),
  l: () => {
    const { question, label } = answers.at(-1);
    openWhy(question.meme, subjectOf(label.id, question.meme));
  },
  p: () => openLoading("Policy", async () => h("p", { class: "words", tabindex: 0 }, await get("review/api/policy"))),
};

const page = document.querySelector("[data-page=review]");
let hand = null;
let card = null;
let control = null;
let busy = false;
let unreadable = false; // the queue, when it was last asked
let scoring = null; // aborts the call for the last answer's score
let answers = []; // each { question, label }, with no label for a skip

export function show() {
  byId("welcome").hidden = Boolean(preferences.who);
  byId("desk").hidden = !preferences.who;
  control?.pause();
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
  showStage();
  return givenUp;
}

/** Runs one action at a time, and ignores those that are asked for meanwhile. */
async function step(work, options) {
  if (busy) return;
  busy = true;
  page.setAttribute("aria-busy", true);
  await attempt(work, options);
  page.setAttribute("aria-busy", (busy = false));
}

/** `draft` holds the reason and the scope of a label that was undone. */
async function advance(draft) {
  card = null;
  if (!hand) return;
  try {
    card = await hand.draw();
    unreadable = false;
  } catch (failure) {
    unreadable = true;
    showStage(blank("The queue cannot be read", "Nothing that you answered is lost. This page keeps trying."));
    throw failure;
  }
  showStage(card ? meme(card) : nothingWaits(), draft);
  showTally(answers.filter((each) => each.label).length, !card);
}

/** Runs `act` on the question that is shown, if it is still ours, and moves on. */
function answer(act) {
  return step(async () => {
    if (!card) return;
    const { question } = card;
    if (await hand.hold(question)) await act(question);
    else say("That meme already had an answer, or had gone to another moderator, so this answer was not stored.");
    hand?.discard(question);
    await advance();
  });
}

function label(store) {
  return answer(async (question) => {
    answers.push({ question, label: await store() });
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
    const earlier = answers.length ? " Undo takes back the answer before it." : "";
    showLast(`The picture is in quarantine ${given.quarantine_id}. Give an admin that number.${earlier}`);
    await drop();
  });
}

/** Takes the meme off the page before the next is asked for, which may be slow. */
function drop() {
  hand.discard(card.question);
  card = null;
  showStage(blank("One moment…"));
  return advance();
}

function undo() {
  return step(async () => {
    page.querySelector("h1").focus({ preventScroll: true }); // or Space would undo another
    const { question, label } = answers.at(-1);
    if (label) await undoLabel(label);
    answers.pop();
    showLast("Undone.");
    if (await hand.putBack(question, card)) await advance(label);
    else say("It is undone, but the meme is no longer yours to answer. You can look it up in Find.");
  });
}

function showStage(content, draft) {
  const hadFocus = byId("desk").contains(document.activeElement);
  const { question, preview, picture } = card ?? {};
  const options = { onanswer: label, onskip: skip, draft, blind: BLIND.includes(question?.kind), keys: true };
  control = card && new LabelControl({ review: question.review }, preview, options);
  const [name, cause] = CAUSES[question?.kind] ?? [];
  fill(byId("stage"), content);
  fill(byId("cause"), card && [h("h2", { class: "unseen" }, "Why it is here"), h("p", {}, badge(name, "plain"), " ", cause), control.facts]);
  fill(byId("choices"), control?.choices);
  fill(byId("verdicts"), control?.buttons);
  byId("cause").hidden = byId("about").hidden = byId("verdicts").hidden = !card;
  button("q").disabled = !picture;
  if (hadFocus && !byId("desk").contains(document.activeElement)) {
    (control?.buttons ?? page.querySelector("h1")).focus({ preventScroll: true });
  }
  if (!card || page.hidden) return;
  byId("cause").scrollTop = 0;
  // On a phone, the last answer takes the header's room.
  scrollTo(0, NARROW.matches && !byId("latest").matches(".unused") ? document.querySelector("main").offsetTop : 0);
}

function meme({ question, picture }) {
  const missing = "The picture cannot be loaded. Skip this meme, and tell an admin if it happens again.";
  return [picture && veiled(picture, { meme: question.meme, key: "V", missing }), words(question)];
}

const blank = (title, ...advice) => h("div", { class: "blank" }, h("h2", {}, title), h("p", {}, advice));

function nothingWaits() {
  if (preferences.language) {
    return blank(`Nothing in ${languageName(preferences.language)} is waiting for you`, "Choose any language to see the rest.");
  }
  return blank(
    "Nothing is waiting for you",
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
  byId("latest").classList.remove("unused");
  button("u").disabled = !last;
  button("l").disabled = !last?.label;
  if (instead || !last?.label) return fill(byId("last"), instead ?? (last ? "Skipped." : "None yet."));
  const score = h("span");
  const scope = last.label.scope === "post" && "for that post only. ";
  fill(byId("last"), labelBadge(last.label), " ", scope, score, " ", remarksOn(last.label));
  scoreOf(last.question, scoring).then(
    (value) => fill(score, "The model scored it ", h("strong", {}, value.toFixed(2)), "."),
    () => fill(score, "It is stored. The model's score cannot be had just now."),
  );
}

async function scoreOf({ id, meme }, { signal }) {
  return (id ? await get("v1/verdicts", { id }, signal) : (await explain(meme, true, signal)).verdict).score;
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

for (const [key, action] of Object.entries(ACTIONS)) button(key).addEventListener("click", action);

// A key presses the control that has it, so it can do nothing that a click could not.
document.addEventListener("keydown", (event) => {
  if (page.hidden || document.querySelector("dialog")) return;
  if (event.target === button("r") && ["Enter", "Escape"].includes(event.key)) return control.buttons.focus();
  const latin = /^[a-z]$/i.test(event.key) ? event.key : event.code?.match(/^Key(.)$/)?.[1]; // by place, in other scripts
  const target = hand && latin && button(latin.toLowerCase());
  const typing = event.target.matches("input:not([type]), select");
  if (!target || typing || !preferences.keys || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (target === button("r")) target.focus();
  else target.click();
});

addEventListener("withdrawn", ({ detail: memes }) => {
  if (!memes.includes(card?.question.meme)) return;
  step(() => {
    if (!page.hidden) say("The meme that you had was put in quarantine or erased, so it needs no answer.");
    return drop();
  }, { keepTrouble: true });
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
