// The Find page.

import { get } from "./api.js";
import { attempt } from "./dialogs.js";
import { badge, byId, count, fill, h, HATE, labelBadge, languageName, when } from "./dom.js";
import { openHistory } from "./history.js";
import { postName, subjectOf } from "./label_status.js";
import { memeItem } from "./meme_list.js";
import { hasSeveralPolicies, policyScores, strictestPolicy } from "./policy_scores.js";
import { openWhy } from "./why.js";

const form = byId("search");
let pages = []; // the query of each page that is shown
let next = null; // the query for the page after those
let searches = 0;
const states = new Map(); // where each post's decision and labels are shown, by the verdict's id or else the meme's

const idOf = ({ verdict, meme }) => verdict?.id ?? meme;
const fetchPage = (query) => get("review/api/posts", Object.entries(query).filter(([, value]) => value));

export function show() {
  const { words, decision, since, until } = Object.fromEntries(new FormData(form));
  fill(byId("hits"));
  states.clear();
  pages = [];
  return load({ words, decision, since: since && midnight(since, 0), until: until && midnight(until, 1) });
}

/** Returns the start of a day in the moderator's own time zone, as an ISO string. */
function midnight(date, daysLater) {
  const time = new Date(`${date}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.toISOString();
}

async function load(query) {
  const search = ++searches;
  fill(byId("found"), "Searching…");
  byId("older").hidden = true;
  const found = await attempt(() => fetchPage(query));
  if (search !== searches) return;
  if (!found) return fill(byId("found"), "The search failed. Press Find to try again.");
  const added = found.hits.map(hit);
  byId("hits").append(...added);
  // Later posts are left out, so that asking again gives the same page.
  const newest = Math.max(0, ...found.hits.map((post) => Date.parse(post.created_at)));
  pages.push(query.before ? query : { ...query, until: new Date(newest + 1).toISOString() });
  next = found.more;
  byId("older").hidden = !next;
  const shown = byId("hits").children.length;
  const none = Object.values(query).some(Boolean)
    ? "No post matches. Try fewer words or a wider range of dates."
    : "Nothing has been scored yet. Posts appear here once they are sent to /v1/classify.";
  const causes = [[found.quarantined, "in quarantine"], [found.in_spot_checks, "in an open spot check"]];
  const withheld = causes.map(([number, cause]) => (number ? ` ${count(number)} ${cause} cannot be shown.` : "")).join("");
  fill(byId("found"), shown || withheld ? `${count(shown)} shown: an exact id or ref first, then the newest.` : none, withheld);
  return added[0];
}

/** Updates the shown posts in place, so that the page keeps its scroll position. */
async function refresh() {
  const search = searches;
  const found = await attempt(() => Promise.all(pages.map(fetchPage)), { keepError: true });
  if (!found || search !== searches) return;
  for (const post of found.flatMap((page) => page.hits)) {
    if (states.has(idOf(post))) fill(states.get(idOf(post)), state(post));
  }
}

function state({ verdict, labels }) {
  const given = labels.map((label) => [labelBadge(label), label.scope === "post" && h("span", {}, "for this post only")]);
  return [verdict && [given.length > 0 && "first", badge(verdict.decision)], given.length > 0 && ["labelled", given]];
}

/** Returns the policy that a person most likely wants to look into: one that the post was found to break. */
function mainPolicy({ verdict, labels }) {
  return labels.find((label) => label.violates)?.policy ?? (verdict ? strictestPolicy(verdict) : labels[0]?.policy) ?? HATE;
}

function hit(post) {
  const { verdict, meme } = post;
  const scores = verdict && hasSeveralPolicies(verdict) && policyScores(verdict, 2);
  const language = verdict?.language && ` · ${languageName(verdict.language)}`;
  const source = verdict ? [postName(verdict), !scores && ` · score ${verdict.score.toFixed(2)}`, language] : "From a file";
  states.set(idOf(post), h("span", { class: "row" }, state(post)));
  return memeItem(
    post,
    h("p", { class: "faint" }, source, ` · ${when(post.created_at)}`),
    scores,
    h(
      "p",
      { class: "row" },
      states.get(idOf(post)),
      h("button", { onclick: () => openHistory(post, mainPolicy(post), refresh) }, "History"),
      post.is_whole && h("button", { onclick: () => openWhy(meme, subjectOf(verdict?.id, meme), mainPolicy(post)) }, "Why"),
    ),
  );
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});
byId("older").addEventListener("click", async () => (await load(next))?.querySelector("button")?.focus());
