// Shows a raid's size, its timeline and its busiest senders.

import { count, h, plural, svg, when } from "./dom.js";
import { senderLink } from "./search_links.js";

const LEAST_INTERVALS = 10; // so that a raid of one minute is a bar, and not a block
const SENDERS_SHOWN = 6;

export function raidFigures(raid) {
  const figure = (name, number) => h("div", {}, h("dt", {}, name), h("dd", {}, count(number)));
  return [
    h("h2", { class: "unseen" }, "Its size"),
    h("dl", { class: "figures" }, figure("Posts", raid.posts), figure("Senders", raid.senders), figure("Memes", raid.members.length + raid.not_shown)),
    timeline(raid),
    senders(raid),
  ];
}

function timeline({ timeline, interval_seconds, first_post_at, last_post_at }) {
  const [slots, most] = [Math.max(timeline.length, LEAST_INTERVALS), Math.max(1, ...timeline.map((each) => each.posts))];
  const bar = ({ start, posts }, at) =>
    svg("rect", { x: at + 0.08, y: most - posts, width: 0.84, height: posts }, svg("title", {}, `${when(start)}: ${plural(posts, "post")}`));
  const peak = `Up to ${plural(most, "post")} ${interval_seconds === 60 ? "a minute" : `in ${plural(interval_seconds / 60, "minute")}`}`;
  const name = `${peak}, from ${when(first_post_at)} to ${when(last_post_at)}`;
  const end = new Date(Date.parse(first_post_at) + slots * interval_seconds * 1000);
  const isOneDay = end.toDateString() === new Date(first_post_at).toDateString();
  return h(
    "div",
    {},
    h("h3", {}, peak),
    svg("svg", { class: "timeline", viewBox: `0 0 ${slots} ${most}`, preserveAspectRatio: "none", role: "img", "aria-label": name }, timeline.map(bar)),
    h("p", { class: "row spread faint" }, h("span", {}, when(first_post_at)), h("span", {}, isOneDay ? end.toLocaleTimeString([], { timeStyle: "short" }) : when(end))),
  );
}

function senders({ top_senders }) {
  const item = ({ sender, posts }) => h("li", {}, sender ? senderLink(sender) : h("span", {}, "no sender"), " ", h("span", { class: "faint" }, count(posts)));
  const list = (some) => h("ul", { class: "senders" }, some.map(item));
  const rest = top_senders.slice(SENDERS_SHOWN);
  return h(
    "div",
    {},
    h("h3", {}, "Busiest senders"),
    list(top_senders.slice(0, SENDERS_SHOWN)),
    rest.length > 0 && h("details", {}, h("summary", {}, `The next ${count(rest.length)}`), list(rest)),
  );
}
