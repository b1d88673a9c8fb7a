// A panel for a dialog, which shows what a review threshold or a version would have changed in past traffic.

import { post } from "./api.js";
import { loadInto } from "./dialogs.js";
import { badge, capitalised, count, h, labelBadge, percent, plural, table } from "./dom.js";
import { memeItem } from "./meme_list.js";

const DAYS = { "the last day": 1, "the last 7 days": 7, "the last 30 days": 30 };
const DECISIONS = { allow: "Allowed", review: "Sent to review", block: "Blocked" };
const DAY_MS = 86_400_000;

/** `tried` has a `policy`, and a `model` or a `review_threshold`. A version takes time to load, so it waits for a press. */
export function backtestPanel(tried) {
  const options = Object.entries(DAYS).map(([text, days]) => h("option", { value: days, selected: days === 7 }, text));
  const period = h("select", { onchange: () => running && run() }, options);
  const result = h("div", { class: "stack" });
  const start = tried.model && h("button", { type: "button", onclick: run }, "Try it on past traffic");
  const panel = h("div", { class: "stack backtest" }, h("div", { class: "row" }, h("label", { class: "picker" }, "What would have changed in", period), start), result);
  let running;

  function run() {
    running?.abort();
    const { signal } = (running = new AbortController());
    panel.closest("dialog").addEventListener("close", () => running.abort());
    const since = new Date(Date.now() - period.value * DAY_MS).toISOString();
    const waiting = tried.model && `Version ${tried.model} is loading, and will score the kept memes. This can take a minute.`;
    loadInto(result, async () => describe(await post("review/api/backtest", { ...tried, since }, signal)), waiting);
  }

  if (!start) queueMicrotask(run); // once the panel is in its dialog
  return panel;
}

function describe({ policy, posts, before, after, changes, changed, changed_interval: [low, high], agreement, flips, notes }) {
  if (!posts) return h("p", { role: "status" }, "No post was stored in this period.");
  const about = low === high ? "" : "about ";
  const interval = about && ` (95% interval ${count(low)} to ${count(high)})`;
  const moves = changes.map((each) => `${count(each.posts)} from ${each.before} to ${each.after}`).join(", ");
  const rows = Object.entries(DECISIONS).map(([decision, name]) => [name, count(before[decision]), count(after[decision])]);
  return [
    h("p", { role: "status" }, h("strong", {}, capitalised(`${about}${count(changed)} of ${plural(posts, "post")}`)), ` would have changed${interval}`, moves && `: ${moves}`, "."),
    table("Before and after", ["Measure", "As it was", "With this change"], [...rows, ...(agreement ? agreementRows(agreement) : [])]),
    flips.length > 0 && flipList(policy, flips),
    h("p", { class: "faint" }, notes.join(" ")),
  ];
}

function agreementRows({ violating, harmless, before, after }) {
  const row = (name, figure) => [name, figure(before), figure(after)];
  return [
    row(`Agrees with ${plural(violating + harmless, "label")}`, ({ agreed }) => `${percent(agreed.share)} (${agreed.interval.map(percent).join(" to ")})`),
    row(`Violations allowed, of ${count(violating)}`, ({ missed }) => count(missed)),
    row(`Harmless memes flagged, of ${count(harmless)}`, ({ wrongly_flagged }) => count(wrongly_flagged)),
  ];
}

/** The list is built when it is first opened, so that no picture is fetched before that. */
function flipList(policy, flips) {
  const item = (flip) =>
    memeItem(
      flip,
      h("p", { class: "row" }, badge(flip.before), "to", badge(flip.after), flip.violates !== null && ["labelled", labelBadge({ policy, violates: flip.violates, action: "remove" })]),
      h("p", { class: "faint" }, `Score ${[...new Set([flip.score_before, flip.score_after])].map((score) => score.toFixed(2)).join(" to ")}`, flip.posts > 1 && `, ${count(flip.posts)} posts`),
    );
  const details = h("details", {}, h("summary", {}, `Show ${plural(flips.length, "meme")} that would change`));
  details.addEventListener("toggle", () => details.append(h("ul", { class: "hits" }, flips.map(item))), { once: true });
  return details;
}
