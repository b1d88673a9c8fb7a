// The Quality page's card about the judge: how well it agrees with people, and which reviews it may settle.

import { post, send } from "./api.js";
import { attempt, confirm } from "./dialogs.js";
import { badge, card, count, h, plural, table } from "./dom.js";
import { share } from "./shares.js";

const SETTLING = "v1/judge/settling";
const ANSWERS = {
  violates: { name: "Violates", kind: "block", effect: "remove", safeguard: "Their posters can appeal to a person." },
  allowed: { name: "Allowed", kind: "allow", effect: "publish", safeguard: "A user's report still goes to a person." },
};

/** `changed` is called with a sentence about what an admin has done. */
export function judgeCard({ policy, model, compared, unsure, answers }, changed) {
  if (!model) return null;
  const row = (each) => [badge(ANSWERS[each.answer].name, ANSWERS[each.answer].kind), share(each.agreement), share(each.overreach), state(each, policy, changed)];
  const basis = ` and a person have both answered ${plural(compared, "held meme")} in the last 30 days. It was unsure of ${count(unsure)}. The intervals are 95%.`;
  const meaning = "Agreement is how often a person gave the same answer. Overreach is how often it gave this answer where a person gave the opposite one.";
  return card(
    "The judge",
    h("p", {}, h("bdi", { class: "ref" }, model), basis),
    answers.filter((each) => each.stepped_back).map((each) => stepBackNotice(each, policy, changed)),
    table("The judge", ["It says", "Agreement", "Overreach", "Reviews"], answers.map(row)),
    h("p", { class: "faint" }, meaning),
  );
}

function stepBackNotice({ answer, stepped_back }, policy, changed) {
  const dismiss = h("button", { "aria-label": `Dismiss the notice about ${answer}`, onclick: () => stop({ policy, answer }, changed) }, "Dismiss");
  return h("div", { class: "notice stack tight" }, h("p", {}, `It has stopped settling reviews as "${answer}". ${stepped_back}`), h("p", {}, dismiss));
}

function state({ answer, settles, settled, obstacle }, policy, changed) {
  const button = (text, act) => h("p", {}, h("button", { "aria-label": `${text} as ${answer}`, onclick: () => act({ policy, answer }, changed) }, text));
  const cell = (text, action) => h("div", { class: "stack tight judge-state" }, h("p", {}, text), action);
  if (settles) return cell([h("strong", {}, "It settles them."), ` ${count(settled)} so far.`], button("Stop settling", stop));
  if (obstacle) return cell(["It only orders them. ", h("span", { class: "faint" }, obstacle)]);
  return cell("It has earned this answer.", button("Let it settle", start));
}

async function start({ policy, answer }, changed) {
  const { effect, safeguard } = ANSWERS[answer];
  const what = h("p", {}, `When it is confident, it will ${effect} posts that ${policy} holds, and no person will see them first. ${safeguard}`);
  const checks = h("p", {}, "One meme in ten still goes to people. It stops by itself if its agreement falls, or if its model or the rule changes.");
  if (!(await confirm(`Let the judge settle reviews as "${answer}"?`, "Let it settle", what, checks))) return;
  if (await attempt(() => post(SETTLING, { policy, answer }))) changed(`The judge now settles reviews as "${answer}".`);
}

async function stop(which, changed) {
  if (await attempt(() => send(`${SETTLING}?${new URLSearchParams(which)}`, { method: "DELETE" }))) {
    changed(`The judge settles no reviews as "${which.answer}". What it has settled stands.`);
  }
}
