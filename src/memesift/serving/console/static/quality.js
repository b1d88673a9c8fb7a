// The Quality page, for admins: how well moderators and the judge agree, and the labels that are in doubt.

import { get, post } from "./api.js";
import { attempt, confirm, loadInto } from "./dialogs.js";
import { answerName, byId, capitalised, card, command, count, fill, h, HATE, labelBadge, plural, table, when } from "./dom.js";
import { openHistory } from "./history.js";
import { judgeCard } from "./judge_card.js";
import { enabledNames, policyPicker, refreshPolicies } from "./known_policies.js";
import { credit } from "./label_status.js";
import { memeItem } from "./meme_list.js";
import { preferences } from "./preferences.js";
import { share, TOO_FEW, whole } from "./shares.js";

let policy; // the name of the one that is shown

/** Shows the policy that the URL names, or else the first that is enabled. */
export async function show(named) {
  await refreshPolicies();
  policy = named || enabledNames(HATE)[0];
  fill(byId("quality-policy"), policyPicker("Policy", enabledNames(policy), policy, choose));
  return reload();
}

/** Changes the URL with no `hashchange` event, which would take the focus from the list. */
function choose(name) {
  history.replaceState(null, "", `#quality/${(policy = name)}`);
  reload();
}

async function fetchQuality() {
  const [quality, judge] = await Promise.all([get("review/api/quality", { policy }), get("v1/judge", { policy })]);
  return { ...quality, judge };
}

function reload() {
  fill(byId("quality-changed"));
  return loadInto(byId("quality-cards"), async () => cards(await fetchQuality()));
}

/** Draws the page again with no loading state, so that it keeps its scroll position. */
async function refresh() {
  const found = await attempt(fetchQuality, { keepError: true });
  if (found?.policy === policy) fill(byId("quality-cards"), cards(found));
}

async function announce(change) {
  fill(byId("quality-changed"), change);
  await refresh();
  document.querySelector("[data-page=quality] h1").focus({ preventScroll: true });
}

const cards = (found) => [
  judgeCard(found.judge, announce),
  card("Agreement", found.second_opinion_share ? alpha(found) : [howToStart(), found.alpha.count > 0 && alpha(found)]),
  card("Moderators", moderators(found)),
  card("Open disagreements", disagreements(found)),
  card("Labels that the model doubts", doubted(found)),
];

const commandFor = (text) => command(policy === HATE ? text : `${text} --policy ${policy}`);

function howToStart() {
  return h(
    "p",
    {},
    "Second opinions and checks are off. To send one answer in twenty to a second moderator, and to mix in trusted memes as checks, put ",
    h("code", {}, "second_opinion_share = 0.05"),
    " in ",
    h("code", {}, "memesift.toml"),
    " and restart the service.",
  );
}

function alpha({ alpha: { value, interval, count: pairs }, second_opinion_share }) {
  const basis = `${plural(pairs, "meme")} that two moderators answered`;
  const figure =
    value === null
      ? [h("strong", { class: "headline" }, capitalised(TOO_FEW)), `It has ${basis}. It needs 20, with both answers among them.`]
      : [h("strong", { class: "headline" }, value.toFixed(2)), `95% interval ${interval.map((end) => end.toFixed(2)).join(" to ")}, from ${basis}.`];
  const share = second_opinion_share > 0 && ` ${+(100 * second_opinion_share).toFixed(2)}% of answers go to a second moderator.`;
  const meaning = "Krippendorff's alpha is 1 for perfect agreement, and 0 for that of chance. From 0.8 it is reliable, and under 0.67 the rule may need clearer words.";
  return [h("p", {}, figure), h("p", { class: "faint" }, meaning, share)];
}

function moderators({ moderators, since, second_opinion_share, trusted_labels }) {
  const day = new Date(since).toLocaleDateString([], { dateStyle: "medium" });
  const row = ({ who, answers, agreement, checks, overturned }) => [h("bdi", { class: "ref" }, who), count(answers), ...[agreement, checks, overturned].map(share)];
  const heads = ["Moderator", "Answers", "Agrees with colleagues", "Right on checks", "Overturned on appeal"];
  const caution = `Since ${day}, with 95% intervals. Moderators see different memes, so a gap is a reason to look, and not a ranking.`;
  return [
    moderators.length ? [table("Moderators", heads, moderators.map(row)), h("p", { class: "faint" }, caution)] : h("p", {}, `Nobody has answered since ${day}.`),
    second_opinion_share > 0 && !trusted_labels && h("p", { class: "faint" }, "Checks need trusted labels. Add some with ", commandFor("data import FILE --trusted"), "."),
  ];
}

const answer = (label) => h("p", {}, labelBadge(label), " ", h("span", { class: "faint" }, credit(label), `, ${when(label.created_at)}`, label.reason && [": ", h("bdi", {}, label.reason)]));

function disagreements({ disagreements, open_disagreements }) {
  if (!open_disagreements) return h("p", {}, "There is none.");
  const oldest = open_disagreements > disagreements.length ? ` These are the oldest ${disagreements.length} of ${count(open_disagreements)}.` : "";
  const meaning = `Each waits for a third moderator, or for you. Meanwhile the first answer stands, and the meme trains nothing.${oldest}`;
  const item = (each) => {
    const choices = [each.label, each.second].sort((one, other) => other.violates - one.violates);
    const buttons = choices.map((label) => h("button", { onclick: () => settle(each, label) }, `Settle as ${answerName(label)}`));
    return memeItem(each, answer(each.label), answer(each.second), h("p", { class: "row" }, buttons));
  };
  return [h("p", { class: "faint" }, meaning), h("ul", { class: "hits ruled" }, disagreements.map(item))];
}

async function settle({ meme, label }, { policy, violates }) {
  const name = answerName({ policy, violates });
  const effect = [violates === label.violates ? "This confirms the label " : "This reverses the label ", credit(label), ", for every post of the meme. "];
  if (!(await confirm(`Settle as ${name}?`, "Settle", h("p", {}, effect, "It is stored as an admin's label, which no moderator's can replace.")))) return;
  const fields = { meme, policy, violates, source: "admin", ...(preferences.who && { who: preferences.who }) };
  if (!(await attempt(() => post("v1/labels", fields)))) return;
  await announce(`It is settled as ${name}. To undo that, look the meme up in Find.`);
}

function doubted({ doubted }) {
  if (!doubted.length) return h("p", {}, "There is none. Each ", commandFor("retrain"), " that trains a version lists them again.");
  const meaning = "The last retrain scored these without having trained on them, and found the opposite answer more likely. The model may be the one that is wrong.";
  const item = (each) => {
    const hit = { ...each, is_whole: true };
    const look = h("button", { onclick: () => openHistory(hit, each.label.policy, refresh) }, "Look and correct");
    const opposite = answerName({ ...each.label, violates: !each.label.violates });
    return memeItem(each, answer(each.label), h("p", { class: "row" }, `The model: ${whole(Math.min(each.doubt, 0.99))} ${opposite}.`, look));
  };
  return [h("p", { class: "faint" }, meaning), h("ul", { class: "hits ruled" }, doubted.map(item))];
}
