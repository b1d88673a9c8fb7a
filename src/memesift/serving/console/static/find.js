// The Find page.

import { get, post as send } from "./api.js";
import { decider } from "./deciders.js";
import { attempt } from "./dialogs.js";
import { badge, byId, count, fill, h, HATE, labelBadge, languageName, when } from "./dom.js";
import { openHistory } from "./history.js";
import { postName, subjectOf } from "./label_status.js";
import { memeItem } from "./meme_list.js";
import { hasSeveralPolicies, policyScores, strictestPolicy } from "./policy_scores.js";
import { searchAddress, senderLink } from "./search_links.js";
import { openWhy } from "./why.js";

const FIELDS = ["words", "sender", "like", "decision", "since", "until"]; // those that an address can hold
const form = byId("search");
const picker = form.elements.image;
let pages = []; // the query of each page that is shown
let next = null; // the query for the page after those
let searches = 0;
const states = new Map(); // where each post's decision and labels are shown, by the verdict's id or else the meme's

const idOf = ({ verdict, meme }) => verdict?.id ?? meme;

function fetchPage(query) {
  const given = Object.entries(query).filter(([, value]) => value);
  if (!query.image) return get("review/api/posts", given);
  const fields = new FormData();
  for (const [name, value] of given) fields.set(name, value);
  return send("review/api/posts", fields);
}

/** Searches for what is in the form. `linked` is the query string of a link to a search, and fills the form first. */
export function show(linked) {
  if (linked !== undefined) {
    picker.value = "";
    for (const name of FIELDS) form.elements[name].value = new URLSearchParams(linked).get(name) ?? "";
  }
  const fields = Object.fromEntries(FIELDS.map((name) => [name, form.elements[name].value]));
  const { like, since, until } = fields;
  const [image] = picker.files;
  history.replaceState(null, "", searchAddress(fields)); // so that Back returns to this search
  byId("by-picture").hidden = !(image || like);
  fill(byId("by-picture").firstElementChild, "Only copies of ", image ? h("bdi", {}, image.name) : "that post's picture", ", whatever their words.");
  fill(byId("hits"));
  states.clear();
  pages = [];
  return load({ ...fields, image, since: since && midnight(since, 0), until: until && midnight(until, 1) });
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
  next = found.more && { ...found.more, image: query.image };
  byId("older").hidden = !next;
  const shown = byId("hits").children.length;
  const none = Object.values(query).some(Boolean)
    ? "No post matches. Try fewer words, fewer filters or a wider range of dates."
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

/** Returns a post's first decision and its labels, and its decision now if no label of its own gives that. */
function state({ verdict, now, labels }) {
  const given = labels.map((label) => [labelBadge(label), label.scope === "post" && h("span", {}, "for this post only")]);
  const hasChanged = now && now.decided_by !== "label" && (now.decision !== verdict.decision || now.decided_by !== verdict.decided_by);
  const decided = (time, each) => h("span", {}, time, badge(each.decision), each.decided_by !== "model" && [" ", decider(each)]);
  return [
    verdict && decided((given.length > 0 || hasChanged) && "first ", verdict),
    given.length > 0 && ["labelled", given],
    hasChanged && decided("now ", now),
  ];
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
    h("p", { class: "faint" }, source, post.sender && [" · from ", senderLink(post.sender)], ` · ${when(post.created_at)}`),
    scores,
    h(
      "p",
      { class: "row" },
      states.get(idOf(post)),
      h("button", { onclick: () => openHistory(post, mainPolicy(post), refresh) }, "History"),
      post.is_whole && h("button", { onclick: () => openWhy(meme, subjectOf(verdict?.id, meme), mainPolicy(post)) }, "Why"),
      post.has_picture && h("button", { onclick: () => location.assign(searchAddress({ like: meme })) }, "Find copies"),
    ),
  );
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});
picker.addEventListener("change", () => {
  form.elements.like.value = "";
  show();
});
byId("any-picture").addEventListener("click", () => {
  picker.value = form.elements.like.value = "";
  form.elements.words.focus();
  show();
});
byId("older").addEventListener("click", async () => (await load(next))?.querySelector("button")?.focus());
