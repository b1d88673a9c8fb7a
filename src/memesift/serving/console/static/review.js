// The Review page: one meme at a time.

import { askToQuarantine, undoLabel } from "./actions.js";
import { attempt, showError } from "./dialogs.js";
import { answerName, badge, byId, command, fill, h, languageName, words } from "./dom.js";
import { enabledNames, isHateAlone, refreshPolicies } from "./known_policies.js";
import { LabelControl } from "./label_control.js";
import { subjectOf } from "./label_status.js";
import { showLastAnswer } from "./last_answer.js";
import { blurredPicture } from "./pictures.js";
import { preferences, setPreferences } from "./preferences.js";
import { showQueueCounts } from "./queue_counts.js";
import { settledHere, undoRaid } from "./raid_actions.js";
import { raidControl } from "./raid_task.js";
import { foldedRule, openRules } from "./rules.js";
import { listenForKeys } from "./shortcuts.js";
import { TaskQueue } from "./task_queue.js";
import { openSimilar, openWhy } from "./why.js";

const POLL_MS = 4000;
const RETRY_MS = 100;
const NARROW = matchMedia("(max-width: 50rem)");
const PICKED = "It was picked for a person to check.";
const HIDDEN = "A spot check shows no post and no label, so that your answer is your own.";
// Two kinds have the same text, because knowing that the model is sure would sway a moderator.
const CAUSES = {
  appeal: ["Appeal", "Its author contests the decision."],
  raid: ["Raid", "Many copies of it were posted in a short time."],
  report: ["Report", "A user reported it."],
  flagged: ["Held", "The post is held until a person has seen it."],
  lesson: ["Lesson", "Its label would teach the model something new."],
  pseudo_label: ["Spot check", PICKED],
  audit: ["Spot check", PICKED],
  file: ["From a file", "It was queued to be labelled."],
};
const BLIND = ["lesson", "pseudo_label", "audit"];
const URGENT = ["raid", "flagged", "report"]; // the kinds that come first under an urgent policy
const ACTIONS = {
  u: undo,
  q: quarantine,
  w: () => card && openSimilar(card.question.meme, card.question.policy),
  l: () => {
    const { question, label } = answers.at(-1);
    openWhy(question.meme, subjectOf(label.id, question.meme), label.policy, { alone: true, hidesLabels: question.blind });
  },
  p: openRules,
};

const page = document.querySelector("[data-page=review]");
let tasks = null;
let card = null;
let control = null;
let busy = false;
let unreadable = false; // whether the last request to the queue failed
let answers = []; // each { question, label }, with no label for a skip, and with `isRaid` for a raid that was settled

export function show() {
  byId("welcome").hidden = Boolean(preferences.who);
  byId("desk").hidden = !preferences.who;
  control?.pause();
  if (preferences.who && !tasks) {
    tasks = new TaskQueue(preferences);
    step(advance);
  } else if (card?.question.raid) step(backFromRaid);
}

/** Moves on if the raid on the screen has been settled on its own page, and lets Undo take that back. */
async function backFromRaid() {
  const { question } = card;
  if (await tasks.hold(question)) return;
  if (settledHere.has(question.raid)) {
    answers.push({ question, isRaid: true });
    showLast(settledHere.get(question.raid));
  }
  await drop();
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
  const previous = card;
  card = null;
  if (!tasks) return;
  try {
    [card] = await Promise.all([tasks.next(), refreshPolicies()]);
    unreadable = false;
  } catch (failure) {
    if (failure.code === "unknown_policy") {
      setPreferences({ policy: "" }); // the browser remembers it from another home at this address
      return changeFilter();
    }
    unreadable = true;
    showStage(blank("The queue cannot be read", "Nothing that you answered is lost. This page keeps trying."));
    throw failure;
  }
  // A meme that stays on the screen is not drawn again, which would hide a picture that the moderator has revealed.
  showStage(!card ? emptyQueue() : card === previous ? [...byId("stage").children] : meme(card), draft);
  showQueueCounts(answers.filter((each) => each.label || each.isRaid).length, !card);
}

/** Runs `act` on the question that is shown, if it is still ours, and moves on. `act` gives a label, or skips. */
function answer(act) {
  return step(async () => {
    if (!card) return;
    const shown = card;
    const { question } = shown;
    if (await tasks.hold(question)) {
      answers.push({ question, label: await act(question) });
      showLast();
    } else showError("That meme already had an answer, or had gone to another moderator, so this answer was not stored.");
    if (labelUnderAnotherPolicy(question)) tasks?.keep(shown);
    else tasks?.discard(question);
    await advance();
  });
}

const skip = () => answer((question) => tasks.skip(question));

/** Returns the last answer's label if it was given on this question under another policy, which may leave it open. */
function labelUnderAnotherPolicy({ review, policy }) {
  const { question, label } = answers.at(-1) ?? {};
  return question?.review === review && label?.policy !== policy && label;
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
    const { question, label, isRaid } = answers.at(-1);
    if (label) await undoLabel(label);
    if (isRaid && settledHere.has(question.raid)) await undoRaid(question.raid);
    answers.pop();
    showLast("Undone.");
    if (await tasks.putBack(question, card)) await advance(label);
    else showError("It is undone, but the meme is no longer yours to answer. You can look it up in Find.");
  });
}

function showStage(content, draft) {
  const hadFocus = byId("desk").contains(document.activeElement);
  const { question, preview, picture } = card ?? {};
  const options = { action: question?.action, onanswer: answer, onskip: skip, draft, blind: BLIND.includes(question?.kind), keys: true };
  control = card && (question.raid ? raidControl(question, skip) : new LabelControl({ review: question.review }, preview, options));
  fill(byId("stage"), content);
  fill(byId("rule"), card && rule(question));
  fill(byId("cause"), card && [cause(question), question.blind ? h("p", { class: "faint" }, HIDDEN) : [findings(question, preview), control.facts]]);
  fill(byId("choices"), control?.choices);
  fill(byId("verdicts"), control?.buttons);
  fill(byId("other-policies"), !question?.blind && control?.otherPolicies);
  for (const id of ["rule", "cause", "about", "verdicts"]) byId(id).hidden = !card;
  byId("instead").hidden = !byId("other-policies").children.length;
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

function rule({ policy, rule }) {
  return [h("h2", {}, isHateAlone(enabledNames(policy)) ? "The rule" : `The rule for ${policy}`), foldedRule(rule)];
}

function cause(question) {
  const [name, text] = CAUSES[question.kind];
  const isUrgent = question.priority === "urgent" && URGENT.includes(question.kind);
  const given = labelUnderAnotherPolicy(question);
  return [
    h("h2", { class: "unseen" }, "Why it is here"),
    given && h("p", { class: "notice", role: "alert" }, `Your label "${answerName(given)}" is stored. This meme still needs your answer for ${question.policy}.`),
    h("p", {}, isUrgent && [badge("Urgent", "urgent"), " "], badge(name, "plain"), " ", text),
  ];
}

/** Returns the match and the hash list of a question, except one that decides the post, which its status names. */
function findings({ kind, raid, resembles_label, hash_list }, preview) {
  const named = raid ? {} : preview;
  if (BLIND.includes(kind)) return [];
  return [
    resembles_label && !named.match && !named.in_force && h("p", {}, "It may be an altered copy of a meme that a person found to break this policy."),
    hash_list && hash_list !== named.hash_list && h("p", {}, "Its picture is in the hash list ", h("strong", {}, hash_list), "."),
  ];
}

const blank = (title, ...advice) => h("div", { class: "blank" }, h("h2", {}, title), h("p", {}, advice));

function emptyQueue() {
  const { language, policy } = preferences;
  if (language || policy) {
    const title = ["Nothing", language && `in ${languageName(language)}`, policy && `under ${policy}`, "is waiting for you"];
    const wider = [policy && "every policy", language && "any language"];
    return blank(title.filter(Boolean).join(" "), `Choose ${wider.filter(Boolean).join(" and ")} to see the rest.`);
  }
  return blank(
    "Nothing is waiting for you",
    "Held posts, reports and appeals appear here by themselves. To label memes of your own, run ",
    command("data queue FILE"),
    ". To learn from the labels so far, run ",
    command("retrain"),
    ".",
  );
}

const showLast = (instead) => showLastAnswer(answers.at(-1), instead);

/** Releases the held tasks first, so that the service can give them out again. */
function changeFilter() {
  if (busy) return setTimeout(changeFilter, RETRY_MS);
  return step(async () => {
    await tasks?.settled();
    await leave();
    tasks = new TaskQueue(preferences);
    await advance();
  });
}

const button = (key) => page.querySelector(`[data-key=${key}]`);

for (const [key, action] of Object.entries(ACTIONS)) button(key).addEventListener("click", action);
listenForKeys(page, () => tasks, () => control.buttons.focus());

addEventListener("withdrawn", ({ detail: memes }) => {
  if (!memes.includes(card?.question.meme)) return;
  step(() => {
    if (!page.hidden) showError("The meme that you had was put in quarantine or erased, so it needs no answer.");
    return drop();
  }, { keepError: true });
});

for (const filter of ["policy", "language"]) {
  byId(filter).addEventListener("change", (event) => {
    setPreferences({ [filter]: event.target.value });
    changeFilter();
  });
}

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
