// Shows policies' rules, always as plain text.

import { openLoading } from "./dialogs.js";
import { badge, h } from "./dom.js";
import { enabledPolicies, refreshPolicies } from "./known_policies.js";

const FOLD_CHARACTERS = 240;
const FOLD_LINES = 4;

/** Returns elements for a rule. Of a long one, only the first lines show until the person asks for the rest. */
export function foldedRule(rule) {
  const text = h("p", { class: "words rule", dir: "auto" }, rule);
  if (rule.length <= FOLD_CHARACTERS && rule.split("\n").length <= FOLD_LINES) return text;
  const toggle = () => button.setAttribute("aria-expanded", !text.classList.toggle("folded"));
  const button = h("button", { type: "button", class: "unfold", onclick: toggle }, "Whole rule");
  toggle();
  return [text, button];
}

export const policyBadges = ({ priority, action }) => [
  priority === "urgent" && badge("urgent", "urgent"),
  action === "escalate" && badge("escalates", "plain"),
];

/** Opens a dialog with the whole rule of every enabled policy. */
export function openRules() {
  const section = (policy) => [
    h("h3", { class: "row" }, policy.name, policyBadges(policy)),
    h("p", { class: "words", dir: "auto", tabindex: 0 }, policy.rule),
  ];
  openLoading("Policy", () => refreshPolicies().then(() => enabledPolicies().map(section)));
}
