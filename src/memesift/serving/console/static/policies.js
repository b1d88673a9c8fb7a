// The Policies page: every policy with its figures. An admin writes, edits, enables and disables them here.

import { get, post, visitor } from "./api.js";
import { attempt, confirm, loadInto } from "./dialogs.js";
import { badge, byId, count, fill, h, percent, plural, table, withCode } from "./dom.js";
import { policyEditor } from "./policy_editor.js";
import { foldedRule, policyBadges } from "./rules.js";

const heading = document.querySelector("[data-page=policies] h1");
const isAdmin = () => visitor.role === "admin";

/** An open editor stays as it is, so that a look at another page loses no draft. */
export function show() {
  if (!byId("policy-editor").hidden) return;
  byId("new-policy").hidden = !isAdmin();
  return loadInto(byId("policy-list"), async () => list(await get("review/api/policies")));
}

function list(policies) {
  const heads = ["Policy", "State", "Labels", "Precision", "Load", ...(isAdmin() ? ["Change"] : [])];
  const sorted = policies.toSorted((one, other) => other.enabled - one.enabled);
  const rows = sorted.map((policy) => [about, state, labels, precision, load, buttons].slice(0, heads.length).map((cell) => cell(policy)));
  const isEmpty = !policies.some((policy) => policy.flagged);
  const advice = "Nothing has been scored yet. Send posts to /v1/classify, and each policy's load appears here. Its precision appears once moderators answer its flags in Review.";
  const meaning = "Precision is the share of a policy's latest flags that moderators confirmed, under its current rule, with a 95% interval. Load is the share of the latest posts that it flagged.";
  return [isEmpty && h("p", { class: "notice" }, advice), h("div", { class: "card stack" }, table("Policies", heads, rows), h("p", { class: "faint" }, meaning))];
}

const about = (policy) =>
  h(
    "div",
    { class: "stack tight about" },
    h("p", { class: "row" }, h("strong", {}, policy.name), policyBadges(policy)),
    foldedRule(policy.rule),
    policy.notices.map((notice) => h("p", { class: "notice" }, withCode(notice))),
  );

const state = ({ name, enabled, revision, live_version }) => [
  enabled ? badge("on", "allow") : badge("off", "plain"),
  h("p", { class: "faint whole" }, `revision ${revision}`),
  enabled && live_version && h("a", { href: `#models/${name}`, class: "whole" }, `version ${live_version}`),
];

const labels = (policy) => count(policy.labels);

function precision({ precision, unmeasured }) {
  if (unmeasured) return [badge("unmeasured", "review"), h("p", { class: "faint" }, "Never tested on real posts")];
  if (!precision) return h("span", { class: "faint" }, "Not measured here yet");
  return [
    h("strong", {}, percent(precision.share)),
    h("p", { class: "faint whole" }, precision.interval.map(percent).join(" to ")),
    h("p", { class: "faint whole" }, `${count(precision.some)} of ${plural(precision.of, "flag")}`),
  ];
}

const load = ({ enabled, flagged, waiting }) => [
  enabled && flagged && [h("strong", {}, percent(flagged.share)), h("p", { class: "faint whole" }, `of ${plural(flagged.of, "post")}`)],
  enabled || waiting ? h("p", { class: "faint whole" }, `${count(waiting)} waiting`) : "–",
];

function buttons(policy) {
  const button = (text, onclick) => h("button", { "aria-label": `${text} ${policy.name}`, onclick }, text);
  return h("div", { class: "row change" }, button("Edit", () => edit(policy)), button(policy.enabled ? "Disable" : "Enable", () => toggle(policy)));
}

function effectsOfToggling({ enabled, action, priority, unmeasured }) {
  if (enabled) {
    return [
      "It stops judging new posts, and its flags leave the review queue. The posts that it alone holds are released, and your platform is told.",
      "Posts that it has removed stay removed, and its reports and appeals stay in the queue. Its labels and versions are kept.",
    ];
  }
  return [
    `It judges every new post, and holds those that it flags for ${priority === "urgent" ? "urgent " : ""}review. Its labels also apply to the posts that came while it was off.`,
    action === "remove" ? "A violation that a moderator confirms is removed." : "A violation that a moderator confirms is reported to your platform, and the post stays up.",
    unmeasured && "Its accuracy has never been measured, so watch its precision and load on this page.",
  ];
}

async function toggle(policy) {
  const verb = policy.enabled ? "Disable" : "Enable";
  const effects = effectsOfToggling(policy).map((text) => text && h("p", {}, text));
  if (!(await confirm(`${verb} ${policy.name}?`, `${verb} ${policy.name}`, effects))) return;
  const changed = await attempt(() => post(`review/api/policies/${policy.name}/${verb.toLowerCase()}`));
  await showList(changed);
}

function edit(policy) {
  byId("policy-list").hidden = byId("new-policy").hidden = true;
  byId("policy-editor").hidden = false;
  fill(byId("policy-changed"));
  loadInto(byId("policy-editor"), () => policyEditor(policy, showList)).then(() => byId("policy-editor").querySelector("input, textarea, button")?.focus());
}

/** `changed` is the policy that has just been saved, enabled or disabled, if any was. */
function showList(changed) {
  fill(byId("policy-editor")).hidden = true;
  byId("policy-list").hidden = false;
  fill(byId("policy-changed"), changed && `The policy ${changed.name} is ${changed.enabled ? "on" : "off"}, at revision ${changed.revision}.`);
  heading.focus();
  return show();
}

byId("new-policy").addEventListener("click", () => edit());
