// A raid's memes as a grid of veiled tiles, each of which can be ticked.

import { badge, fill, h, labelBadge, plural, words } from "./dom.js";
import { openHistory } from "./history.js";
import { placeholder, thumbnail } from "./pictures.js";

/** Outliers need the closest look, so they come first, and then those that differ, and those with a picture to show. */
const byInterest = (one, other) => other.is_outlier - one.is_outlier || one.is_same - other.is_same || other.is_kept - one.is_kept;

export class RaidGrid {
  element = h("ul", { class: "tiles", "aria-label": "Its memes" });
  #tiles = new Map(); // each { member, item, box, state }, by meme
  #chosen = new Set(); // the memes whose ticks the moderator has set
  #policy;
  #ontick;
  #onchange;

  /** `ontick` is called when the ticks change, and `onchange` when a meme is labelled in its History. */
  constructor(ontick, onchange) {
    this.#ontick = ontick;
    this.#onchange = onchange;
  }

  /** A tile that is already shown keeps its tick, and a picture that the moderator has revealed stays so. */
  show({ members, policy }, mayTick) {
    const earlier = this.#tiles;
    this.#policy = policy;
    this.#tiles = new Map(members.toSorted(byInterest).map((member) => [member.meme, { ...(earlier.get(member.meme) ?? this.#tile(member)), member }]));
    for (const { member, box, state } of this.#tiles.values()) {
      const { label, decision, is_outlier, is_same } = member;
      box.disabled = box.hidden = !mayTick;
      fill(state, is_outlier ? badge("outlier", "review") : !is_same && badge("differs", "plain"), label ? labelBadge(label) : decision !== "allow" && badge(decision));
    }
    const items = [...this.#tiles.values()].map(({ item }) => item);
    if (items.length !== this.element.children.length || items.some((item, at) => item !== this.element.children[at])) fill(this.element, items);
  }

  /** Returns the members that an answer labels, and the rest. A small difference can hide a threat, so clearing one takes a tick by hand. */
  split(violates) {
    const isLabelled = ({ member, box }) => box.checked && (violates || member.is_same || this.#chosen.has(member.meme));
    return [true, false].map((wanted) => [...this.#tiles.values()].filter((tile) => isLabelled(tile) === wanted).map(({ member }) => member));
  }

  /** Ticks every meme, or unticks them all if they are all ticked. */
  toggleAll() {
    const isTicked = this.split(true)[1].length > 0;
    this.#chosen = new Set(this.#tiles.keys());
    for (const { box } of this.#tiles.values()) box.checked = isTicked;
    this.#ontick();
  }

  reveal(isShown) {
    for (const veil of this.element.querySelectorAll(".veil")) veil.setAttribute("aria-pressed", isShown);
  }

  withdraw(memes) {
    for (const meme of memes) this.#tiles.delete(meme);
  }

  /** Moves the focus among the ticks for an arrow key. Only the right arrow enters the grid, so the others still scroll. */
  move(event) {
    const columns = getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey || event.target.closest("dialog, input:not([type=checkbox])")) return;
    const boxes = [...this.element.querySelectorAll("input:enabled")];
    const at = boxes.findIndex((box) => box.closest("li").contains(event.target));
    const next = at < 0 ? step === 1 && boxes[0] : boxes[at + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.closest("li").scrollIntoView({ block: "nearest" });
  }

  #tile(member) {
    const { meme, id, has_picture, is_kept, is_outlier, posts } = member;
    const onchange = () => {
      this.#chosen.add(meme);
      this.#ontick();
    };
    const box = h("input", { type: "checkbox", checked: !is_outlier, onchange });
    const state = h("p", { class: "row" });
    const history = () => openHistory({ ...member, verdict: { id }, is_whole: is_kept || !has_picture }, this.#policy, this.#onchange);
    // With `data-meme` on the whole tile, a quarantine takes the words too, even if the picture was never kept.
    const item = h(
      "li",
      { "data-meme": meme },
      is_kept ? thumbnail(member) : has_picture && placeholder("Picture not kept"),
      h("label", { class: "check" }, box, h("div", {}, words(member))),
      state,
      h("p", { class: "row spread faint" }, plural(posts, "post"), h("button", { class: "quiet", onclick: history }, "History")),
    );
    return { item, box, state };
  }
}
