// Stands in for the labelling control when a review task is a raid. A label there would be on one of its memes only.

import { AnswerPause } from "./answer_pause.js";
import { fill, h } from "./dom.js";
import { raidSize, refreshOpenRaids } from "./open_raids.js";

const ANSWER_KEYS = "h n 1 2 3 4 5 6 7 8 9";

/** Returns the parts that Review takes from a `LabelControl`. Every key that would label the meme opens the raid. */
export function raidControl({ raid }, onskip) {
  const pause = new AnswerPause(() => [buttons]);
  const button = (keys, text, kind, act, ...more) =>
    h("button", { "data-key": keys, class: kind, onclick: () => pause.press(act) }, h("span", {}, text, " ", h("kbd", {}, keys[0].toUpperCase())), more);
  const size = h("small", {}, "its memes are settled together");
  const buttons = h(
    "div",
    { class: "verdicts", tabindex: -1, role: "group", "aria-label": "Your verdict" },
    button(ANSWER_KEYS, "Open the raid", "primary", () => location.assign(`#raids/${raid}`), " ", size),
    button("s", "Skip", "skip", onskip),
  );
  const showSize = (found) => found && fill(size, `${raidSize(found)}, to settle together`);
  refreshOpenRaids().then((raids) => showSize(raids.find((each) => each.raid === raid)), () => null);
  pause.start();
  return { buttons, facts: h("p", {}, "This is one of them. Open the raid to see them all, and to settle them at once."), pause: () => pause.start() };
}
