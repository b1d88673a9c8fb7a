// The Review page: one meme at a time.

import { askToQuarantine, undoLabel } from "./actions.js";
import { get } from "./api.js";
import { attempt, openLoading, showError } from "./dialogs.js";
import { badge, byId, fill, h, labelBadge, languageName, words } from "./dom.js";
import { describeReceipt, LabelControl } from "./label_control.js";
import { subjectOf } from "./label_status.js";
import { blurredPicture } from "./pictures.js";
import { preferences, setPreferences } from "./preferences.js";
import { showQueueCounts } from "./queue_counts.js";
import { TaskQueue } from "./task_queue.js";
import { explain, openWhy } from "./why.js";

const POLL_MS = 4000;
const RETRY_MS = 100;
const NARROW = matchMedia("(max-width: 50rem)");
const PICKED = "It was picked for a person to check.";
// Two kinds have the same text, because knowing that the model is sure would sway a moderator.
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
let tasks = null;
let card = null;
let control = null;
let busy = false;
let unreadable = false; // whether the last request to the queue failed
let scoring = null; // aborts the call for the last answer's score
let answers = []; // each { question, label }, with no label for a skip

export function show() {
  byId("welcome").hidden = Boolean(preferences.who);
  byId("desk").hidden = !preferences.who;
  control?.pause();
  if (preferences.who && !tasks) {
    tasks = new TaskQueue(preferences.who, preferences.language);
    step(advance);
  }
}

export function changeReviewer() {
  leave();
  answers = [];
  showLast();
  setPreferences({ who: "" });
  location.hash = "review";
  show();
}

export function leave() {
  const released = tasks?.releaseAll();
  tasks = card = null;
  showStage();
  return released;
}

/** Runs one action at a time, and ignores those that are asked for meanwhile. */
async function step(work, options) {
  if (busy) return;
  busy = true;
  page.setAttribute("aria-busy", true);
  await attempt(work, options);
  page.setAttribute("aria-busy", (busy = false));
}

/** Shows the next task. `draft` holds the reason and the scope of a label that was undone. */
async function advance(draft) {
  card = null;
  if (!tasks) return;
  try {
    card = await tasks.next();
    unreadable = false;
  } catch (failure) {
    unreadable = true;
    showStage(blank("The queue cannot be read", "Nothing that you answered is lost. This page keeps trying."));
    throw failure;
  }
  showStage(card ? meme(card) : emptyQueue(), draft);
  showQueueCounts(answers.filter((each) => each.label).length, !card);
}

/** Runs `act` on the question that is shown, if it is still ours, and moves on. */
function answer(act) {
  return step(async () => {
    if (!card) return;
    const { question } = card;
    if (await tasks.hold(question)) await act(question);
    else showError("That meme already had an answer, or had gone to another moderator, so this answer was not stored.");
    tasks?.discard(question);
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
    await tasks.skip(question);
    answers.push({ question });
    showLast();
  });
}

/** Works even if the task has gone to someone else, so that they do not have to see the picture. */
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
  tasks.discard(card.question);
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
    if (await tasks.putBack(question, card)) await advance(label);
    else showError("It is undone, but the meme is no longer yours to answer. You can look it up in Find.");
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
  // On a phone, scroll past the header to make room for the last answer.
  scrollTo(0, NARROW.matches && !byId("latest").matches(".unused") ? document.querySelector("main").offsetTop : 0);
}

function meme({ question, picture }) {
  const missing = "The picture cannot be loaded. Skip this meme, and tell an admin if it happens again.";
  return [picture && blurredPicture(picture, { meme: question.meme, key: "V", missing }), words(question)];
}

const blank = (title, ...advice) => h("div", { class: "blank" }, h("h2", {}, title), h("p", {}, advice));

function emptyQueue() {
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
  fill(byId("last"), labelBadge(last.label), " ", scope, score, " ", describeReceipt(last.label));
  fetchScore(last.question, scoring).then(
    (value) => fill(score, "The model scored it ", h("strong", {}, value.toFixed(2)), "."),
    () => fill(score, "It is stored. The model's score cannot be had just now."),
  );
}

async function fetchScore({ id, meme }, { signal }) {
  return (id ? await get("v1/verdicts", { id }, signal) : (await explain(meme, true, signal)).verdict).score;
}

/** Releases the held tasks first, so that the service can give them out again. */
function changeLanguage() {
  if (busy) return setTimeout(changeLanguage, RETRY_MS);
  return step(async () => {
    await tasks?.settled();
    await leave();
    tasks = new TaskQueue(preferences.who, preferences.language);
    await advance();
  });
}

const button = (key) => page.querySelector(`[data-key=${key}]`);

for (const [key, action] of Object.entries(ACTIONS)) button(key).addEventListener("click", action);

// A key clicks the control with that `data-key`, so it can do nothing that a click could not.
document.addEventListener("keydown", (event) => {
  if (page.hidden || document.querySelector("dialog[open]")) return;
  if (event.target === button("r") && ["Enter", "Escape"].includes(event.key)) return control.buttons.focus();
  const latin = /^[a-z]$/i.test(event.key) ? event.key : event.code?.match(/^Key(.)$/)?.[1]; // by key position, in other scripts
  const target = tasks && latin && button(latin.toLowerCase());
  const typing = event.target.matches("input:not([type]), select");
  if (!target || typing || !preferences.keys || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (target === button("r")) target.focus();
  else target.click();
});

addEventListener("withdrawn", ({ detail: memes }) => {
  if (!memes.includes(card?.question.meme)) return;
  step(() => {
    if (!page.hidden) showError("The meme that you had was put in quarantine or erased, so it needs no answer.");
    return drop();
  }, { keepError: true });
});

byId("language").addEventListener("change", (event) => {
  setPreferences({ language: event.target.value });
  changeLanguage();
});

byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  setPreferences({ who: event.target.elements.who.value.trim() });
  show();
  page.querySelector("h1").focus();
});

setInterval(() => {
  if (tasks && !card && !page.hidden && !document.hidden) step(advance, { keepError: !unreadable });
}, POLL_MS);
addEventListener("pagehide", leave);
addEventListener("pageshow", (event) => event.persisted && !page.hidden && show());
