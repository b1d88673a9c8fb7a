// The Find page: posts, and each meme's history.

import { attempt, openLoading } from "./dialogs.js";
import { badge, byId, count, fill, h, labelBadge, table, when, words } from "./dom.js";
import { get } from "./service.js";
import { thumbnail } from "./veil.js";
import { openWhy } from "./why.js";

const form = byId("search");
let next = null; // the query for the page after those that are shown
let searches = 0;

export function show() {
  const { words, decision, since, until } = Object.fromEntries(new FormData(form));
  const query = { words, decision, since: since && midnight(since, 0), until: until && midnight(until, 1) };
  fill(byId("hits"));
  return load(Object.fromEntries(Object.entries(query).filter(([, value]) => value)));
}

/** In the moderator's own time zone. */
function midnight(date, daysLater) {
  const time = new Date(`${date}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.toISOString();
}

async function load(query) {
  const search = ++searches;
  fill(byId("found"), "Searching…");
  byId("older").hidden = true;
  const found = await attempt(() => get("review/api/posts", query));
  if (search !== searches) return;
  if (!found) return fill(byId("found"), "The search failed. Press Find to try again.");
  const added = found.hits.map(hit);
  byId("hits").append(...added);
  next = found.older && { ...query, until: found.older };
  byId("older").hidden = !next;
  const shown = byId("hits").children.length;
  const none = Object.keys(query).length
    ? "No post matches. Try fewer words or a wider range of dates."
    : "Nothing has been scored yet. Posts appear here once they are sent to /v1/classify.";
  const withheld = found.quarantined > 0 && ` ${count(found.quarantined)} in quarantine cannot be shown.`;
  fill(byId("found"), shown || withheld ? `${count(shown)} shown, the newest first.` : none, withheld);
  return added[0];
}

function hit(post) {
  const { verdict, label } = post;
  const facts = [verdict.ref ?? verdict.id, when(post.created_at), `score ${verdict.score.toFixed(2)}`].join(" · ");
  return h(
    "li",
    { class: "card" },
    thumbnail(post),
    h(
      "div",
      { class: "stack tight" },
      words(post.text),
      h("p", { class: "faint" }, facts),
      h(
        "p",
        { class: "row" },
        badge(verdict.decision),
        label && ["labelled", labelBadge(label)],
        h("button", { onclick: () => openLoading("History", () => history(post)) }, "History"),
        h("button", { onclick: () => openWhy(post.meme, true) }, "Why"),
      ),
    ),
  );
}

async function history(post) {
  const { scores, labels } = await get(`review/api/memes/${post.meme}`);
  const scoreRow = ({ verdict, created_at }) => [
    when(created_at),
    verdict.ref ?? verdict.id,
    verdict.model_version,
    verdict.score.toFixed(3),
    [badge(verdict.decision), verdict.source === "review" && " by a person"],
  ];
  const labelRow = (label) => [
    when(label.created_at),
    `${label.who} (${label.source})`,
    [labelBadge(label), label.scope === "post" && ` for ${label.ref ?? label.id} only`],
    label.reason,
    label.undone_at && `${when(label.undone_at)}, by ${label.undone_by}`,
  ];
  return [
    words(post.text),
    h("p", { class: "faint" }, `Verdict ${post.verdict.id}`),
    h("h3", {}, "Labels"),
    labels.length
      ? table("Labels", ["When", "Who", "Label", "Reason", "Undone"], labels.map(labelRow))
      : h("p", { class: "faint" }, "Nobody has labelled it. A report on the post would bring it to Review."),
    h("h3", {}, "Latest scores, of its copies too"),
    table("Scores", ["When", "Post", "Version", "Score", "Decision"], scores.map(scoreRow)),
  ];
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});
byId("older").addEventListener("click", async () => (await load(next))?.querySelector("button")?.focus());
