// The Raids page: the list of open raids, or the one raid that the address names.

import { get, pictureUrl } from "./api.js";
import { loadInto } from "./dialogs.js";
import { byId, fill, h, when } from "./dom.js";
import { enabledNames, isHateAlone, refreshPolicies } from "./known_policies.js";
import { raidSize, refreshOpenRaids } from "./open_raids.js";
import { blurredPicture } from "./pictures.js";
import { settledHere } from "./raid_actions.js";
import { RaidView } from "./raid_view.js";
import { listenForKeys } from "./shortcuts.js";

const page = document.querySelector("[data-page=raids]");
let view = null; // the list or the raid that is shown
let visits = 0;

export function show(id) {
  const visit = ++visits;
  view = null;
  fill(page.querySelector("h1"), id ? `Raid ${id}` : "Raids");
  byId("raid-exits").hidden = !id;
  scrollTo(0, 0);
  loadInto(byId("raids"), async () => {
    const [found] = await Promise.all([id ? get(`v1/raids/${encodeURIComponent(id)}`) : refreshOpenRaids(), refreshPolicies()]);
    if (visit === visits) return (view = id ? new RaidView(found) : raidList(found)).element;
  });
}

/** The list is drawn again only when a raid opens or closes, as that veils its pictures and moves the focus. */
function raidList(first) {
  const element = h("div", { class: "stack" });
  let facts = null; // where each raid's figures are shown, by its id

  function item({ raid, meme }, place) {
    const [key, size, times] = [place < 9 && `${place + 1}`, h("span"), h("p", { class: "faint" })];
    facts.set(raid, { size, times });
    const link = h("a", { href: `#raids/${raid}`, class: "ref", "data-key": key }, `Raid ${raid}: `, size, key && h("kbd", {}, key));
    const picture = h("div", { class: "thumbnail" }, meme && blurredPicture(pictureUrl(meme), { meme, missing: "No picture" }));
    return h("li", {}, picture, h("div", { class: "stack tight" }, h("p", {}, link), times));
  }

  function follow(raids) {
    if (facts?.size !== raids.length || raids.some(({ raid }) => !facts.has(raid))) {
      facts = new Map();
      fill(element, raids.length ? h("ul", { class: "hits cards" }, raids.map(item)) : noRaid(), settledList(facts));
    }
    for (const each of raids) {
      const { size, times } = facts.get(each.raid);
      const policy = !isHateAlone(enabledNames(each.policy)) && `To review for ${each.policy} · `;
      fill(size, raidSize(each));
      fill(times, policy, `First post ${when(each.first_post_at)} · latest ${when(each.last_post_at)}`);
    }
  }

  follow(first);
  return { element, follow };
}

function noRaid() {
  const advice = ["A raid appears here when many senders post copies of one meme within minutes. Each post must be sent with its ", h("code", {}, "sender"), "."];
  return h("div", { class: "blank" }, h("h2", {}, "No raid is open"), h("p", {}, advice));
}

/** Someone else may have undone one, which is then among the `open` raids. */
function settledList(open) {
  const settled = [...settledHere].filter(([raid]) => !open.has(raid));
  const line = ([raid, sentence]) => h("p", {}, sentence, " ", h("a", { href: `#raids/${raid}` }, `See raid ${raid}`));
  return settled.length > 0 && h("div", { class: "card stack tight" }, h("h2", {}, "Settled in this tab"), settled.map(line));
}

listenForKeys(page, () => true, () => view.focus());
addEventListener("openraids", ({ detail: raids }) => page.hidden || view?.follow(raids));
addEventListener("withdrawn", ({ detail: memes }) => view?.withdraw?.(memes));
document.addEventListener("keydown", (event) => page.hidden || view?.move?.(event));
addEventListener("hashchange", () => {
  if (location.hash.startsWith("#raids")) return;
  view = null;
  visits++;
  fill(byId("raids")); // or its pictures would go on being checked
});
