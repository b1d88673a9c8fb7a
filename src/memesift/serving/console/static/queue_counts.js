// Shows how many review tasks wait for this moderator, and under which policies and in which languages.

import { get } from "./api.js";
import { byId, count, fill, h, languageName } from "./dom.js";
import { enabledNames } from "./known_policies.js";
import { preferences } from "./preferences.js";

const NOT_FOR_YOU = {
  with_others: "with other moderators",
  skipped: "that you skipped",
  for_another_moderator: "appealed against your labels",
  in_other_languages: "in other languages",
};
let latest = null;

/** `isEmpty` says that the queue has just had nothing for this moderator, which a later count must not contradict. */
export async function showQueueCounts(labelled, isEmpty) {
  const { who, language, policy } = preferences;
  const asked = (latest = get("v1/reviews", { who, policy: policy || "all", ...(language && { language }) }).catch(() => null));
  const state = await asked;
  if (asked !== latest) return;
  const [policies, languages] = [state?.policies, state?.languages].map((counts) => new Map(Object.entries(counts ?? {})));
  const elsewhere = [...policies.values()].reduce((sum, size) => sum + size, 0) - state?.total;
  const rest = Object.entries(NOT_FOR_YOU).filter(([name]) => state?.[name]);
  const parts = [
    `${count(labelled)} labelled`,
    state && `${count(isEmpty ? 0 : state.for_you)} waiting for you`,
    ...rest.map(([name, text]) => `${count(state[name])} ${text}`),
    elsewhere > 0 && `${count(elsewhere)} under other policies`,
  ];
  fill(byId("tally"), parts.filter(Boolean).join(" · "));

  const names = enabledNames(...policies.keys(), policy).filter(Boolean);
  const codes = [...new Set([...languages.keys(), language])].filter(Boolean).sort();
  showFilter("policy", "every policy", names.length > 1 || policy ? names : [], policies, String);
  showFilter("language", "any language", codes, languages, languageName);
}

/** Fills the list for one preference. Its options are replaced only if they have changed, as the list may be open. */
function showFilter(preference, everything, values, waiting, nameOf) {
  const options = [["", everything], ...values.map((value) => [value, `${nameOf(value)} (${count(waiting.get(value) ?? 0)})`])];
  const select = byId(preference);
  if (select.textContent !== options.map(([, text]) => text).join("")) {
    fill(select, options.map(([value, text]) => h("option", { value }, text)));
  }
  select.value = preferences[preference];
  select.closest("label").hidden = !values.length;
}
