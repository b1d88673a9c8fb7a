// Shows how many review tasks wait for this moderator, and in which languages.

import { get } from "./api.js";
import { byId, count, fill, h, languageName } from "./dom.js";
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
  const { who, language } = preferences;
  const asked = (latest = get("v1/reviews", { who, ...(language && { language }) }).catch(() => null));
  const state = await asked;
  if (asked !== latest) return;
  const rest = Object.entries(NOT_FOR_YOU).filter(([name]) => state?.[name]);
  const parts = [
    `${count(labelled)} labelled`,
    state && `${count(isEmpty ? 0 : state.for_you)} waiting for you`,
    ...rest.map(([name, text]) => `${count(state[name])} ${text}`),
  ];
  fill(byId("tally"), parts.filter(Boolean).join(" · "));
  showLanguages(state?.languages ?? {});
}

/** The options are replaced only if they have changed, as the list may be open. */
function showLanguages(waiting) {
  const codes = [...new Set([...Object.keys(waiting), preferences.language])].filter(Boolean).sort();
  const options = [["", "any language"], ...codes.map((code) => [code, `${languageName(code)} (${count(waiting[code] ?? 0)})`])];
  const select = byId("language");
  if (select.textContent !== options.map(([, text]) => text).join("")) {
    fill(select, options.map(([value, text]) => h("option", { value }, text)));
  }
  select.value = preferences.language;
  byId("language-filter").hidden = !codes.length;
}
