// The Find page.

import { attempt } from "./dialogs.js";
import { badge, byId, count, fill, h, labelBadge, languageName, when, words } from "./dom.js";
import { openHistory } from "./history.js";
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
  next = found.more && Object.fromEntries(Object.entries(found.more).filter(([, value]) => value));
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
  const language = verdict?.language ? ` · ${languageName(verdict.language)}` : "";
  const source = verdict ? `${verdict.ref ?? verdict.id} · score ${verdict.score.toFixed(2)}${language}` : "From a file";
  return h(
    "li",
    { class: "card" },
    thumbnail(post),
    h(
      "div",
      { class: "stack tight" },
      words(post),
      h("p", { class: "faint" }, `${source} · ${when(post.created_at)}`),
      h(
        "p",
        { class: "row" },
        verdict && badge(verdict.decision),
        label && ["labelled", labelBadge(label)],
        h("button", { onclick: () => openHistory(post, show) }, "History"),
        post.is_whole && h("button", { onclick: () => openWhy(post.meme, true) }, "Why"),
      ),
    ),
  );
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});
byId("older").addEventListener("click", async () => (await load(next))?.querySelector("button")?.focus());
