// The home's policies as they were last fetched, and the control that chooses one.

import { get } from "./api.js";
import { h, HATE } from "./dom.js";

let policies = [];

/** If the service cannot be reached, the earlier list stays, and the page's own request reports the failure. */
export async function refreshPolicies() {
  policies = await get("v1/policies").then((reply) => reply.policies, () => policies);
}

export const policyNamed = (name) => policies.find((policy) => policy.name === name);

/** Each of the first nine has a `key`, which is the same whatever policy a moderator is asked about. */
export const enabledPolicies = () =>
  policies.filter((policy) => policy.enabled).map((policy, place) => ({ ...policy, key: place < 9 && `${place + 1}` }));

/** Returns the names of the enabled policies, followed by those of `more` that are not enabled. */
export const enabledNames = (...more) => [...new Set([...enabledPolicies().map((policy) => policy.name), ...more])];

/** A home with `hate` alone has no need to name a policy. */
export const isHateAlone = (names) => names.every((name) => name === HATE);

/** Returns a list to choose a policy from, or nothing if there is no choice. */
export function policyPicker(text, names, chosen, choose) {
  const options = names.map((name) => h("option", { selected: name === chosen }, name));
  const select = h("select", { onchange: () => choose(select.value) }, options);
  return names.length > 1 && h("label", { class: "picker" }, text, select);
}
