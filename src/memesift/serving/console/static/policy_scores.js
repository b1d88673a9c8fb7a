// Shows what each policy's model said of a post.

import { badge, h } from "./dom.js";
import { isHateAlone } from "./known_policies.js";

const STRICTNESS = ["allow", "review", "block"];

/** A score is null if the policy's model could not run. */
export const formatScore = (score, digits) => score?.toFixed(digits) ?? "no score";

export const hasSeveralPolicies = (verdict) => !isHateAlone(Object.keys(verdict.policies));

/** Returns each policy's name and score, with its decision unless that is `allow`. */
export function policyScores({ policies }, digits) {
  const entry = ([name, { score, decision }]) =>
    h("span", {}, `${name} `, h("strong", {}, formatScore(score, digits)), decision !== "allow" && [" ", badge(decision)]);
  return h("p", { class: "policy-scores" }, Object.entries(policies).map((each) => [entry(each), " "]));
}

/** Returns the name of the first policy with the strictest decision. */
export function strictestPolicy({ policies }) {
  const strictness = (name) => STRICTNESS.indexOf(policies[name].decision);
  return Object.keys(policies).sort((one, other) => strictness(other) - strictness(one))[0];
}
