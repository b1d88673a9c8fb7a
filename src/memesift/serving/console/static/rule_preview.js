// The recent kept posts that a rule would flag, and the examples that an admin makes by marking them.

import { post } from "./api.js";
import { badge, card, count, fill, h, plural } from "./dom.js";
import { memeItem } from "./meme_list.js";

const TYPING_MS = 600; // the pause in typing after which the rule is tried

/** The page puts `posts` and `examples` where it wants them. Nothing is stored until it saves the `marks`. */
export class RulePreview {
  #rule;
  #examples;
  #summary = h("p", { class: "faint", role: "status", tabindex: -1 });
  #lists = h("div", { class: "stack" });
  #items = new Map(); // the listed posts' elements by meme, reused so that a revealed picture stays revealed
  #timer;
  #asking;

  /** `rule` is the field that holds the rule. With `instead`, that sentence is shown and no rule is tried. */
  constructor(rule, examples, instead) {
    this.#rule = instead ? null : rule;
    this.#examples = examples;
    this.posts = card("What it would flag", this.#summary, this.#lists);
    this.examples = card();
    this.#showExamples();
    fill(this.#summary, instead);
    this.#rule?.addEventListener("input", () => this.#update(TYPING_MS));
    this.#update(0);
    const forget = ({ detail: memes }) => {
      if (!this.posts.isConnected) return removeEventListener("withdrawn", forget);
      this.#setExamples(this.#examples.filter((example) => !memes.includes(example.meme)));
    };
    addEventListener("withdrawn", forget);
  }

  get marks() {
    return Object.fromEntries(this.#examples.map(({ meme, violates }) => [meme, violates]));
  }

  #update(delay) {
    if (!this.#rule) return;
    clearTimeout(this.#timer);
    this.#asking?.abort();
    const isWritten = Boolean(this.#rule.value.trim());
    this.posts.ariaBusy = isWritten;
    if (isWritten) this.#timer = setTimeout(() => this.#fetch(), delay);
    else this.#show("Write the rule, and the recent posts that it would flag appear here.");
  }

  /** The service scores for a limited time. While it is getting through the posts, this asks it to go on. */
  async #fetch(scoredBefore = -1) {
    const { signal } = (this.#asking = new AbortController());
    if (scoredBefore < 0) fill(this.#summary, "Trying the rule on recent posts…");
    try {
      const found = await post("review/api/rule-preview", { rule: this.#rule.value, examples: this.marks }, signal);
      this.#show(summaryOf(found), this.#list(found.posts));
      if (found.unscored && found.scored > scoredBefore) return this.#fetch(found.scored);
    } catch (failure) {
      if (signal.aborted) return;
      const again = failure.retryable && h("div", {}, h("button", { onclick: () => this.#update(0) }, "Try again"));
      this.#show(`The rule cannot be tried. ${failure.message}`, again);
    }
    this.posts.ariaBusy = false;
  }

  #show(summary, content) {
    const focused = this.#lists.contains(document.activeElement) && document.activeElement;
    fill(this.#summary, summary);
    fill(this.#lists, content);
    if (focused) (focused.isConnected ? focused : this.#summary).focus({ preventScroll: true });
  }

  #list(posts) {
    const list = (flagged) => h("ul", { class: "hits" }, posts.filter((each) => each.flagged === flagged).map((each) => this.#item(each)));
    const [flagged, closest] = [list(true), list(false)];
    return [flagged.firstChild && flagged, closest.firstChild && [h("h3", {}, "The closest that it would allow"), closest]];
  }

  /** "Right" agrees with what the rule would do, whether that is to flag the post or to allow it. */
  #item(meme) {
    const key = `${meme.meme} ${meme.flagged}`;
    const button = (text, violates) => h("button", { onclick: () => this.#mark({ ...meme, violates }, key) }, `${text}, ${violates ? "flag" : "allow"} it`);
    if (!this.#items.has(key)) this.#items.set(key, memeItem(meme, h("p", { class: "row" }, button("Right", meme.flagged), button("Wrong", !meme.flagged))));
    return this.#items.get(key);
  }

  #mark(example, key) {
    const item = this.#items.get(key);
    (item.nextElementSibling?.querySelector(".row button") ?? this.#summary).focus({ preventScroll: true });
    item.remove();
    this.#setExamples([...this.#examples.filter((other) => other.meme !== example.meme), example]);
  }

  #setExamples(examples) {
    this.#examples = examples;
    this.#showExamples();
    this.#update(0);
  }

  #showExamples() {
    const remove = (example) => {
      this.#setExamples(this.#examples.filter((other) => other !== example));
      this.examples.firstChild.focus({ preventScroll: true });
    };
    const item = (example) => {
      const verdict = example.violates ? badge("breaks the rule", "block") : badge("allowed", "allow");
      return memeItem(example, h("p", { class: "row" }, verdict, h("button", { onclick: () => remove(example) }, "Remove")));
    };
    const meaning = "A post that you mark right or wrong becomes an example, and steers the rule. It is not a label, so it changes no post.";
    const items = this.#examples.map(item);
    fill(
      this.examples,
      h("h2", { tabindex: -1 }, `Examples (${count(items.length)})`),
      this.#rule && h("p", { class: "faint" }, meaning),
      items.length > 0 && h("ul", { class: "hits" }, items),
    );
    this.examples.hidden = !this.#rule && !items.length;
  }
}

function summaryOf({ scored, flagged, unscored, posts }) {
  if (!scored && !unscored) {
    return "There is no kept post to try it on yet. Posts are kept when they are held, reported or sampled. You can turn the rule on without a preview.";
  }
  const shown = posts.filter((each) => each.flagged).length;
  return [
    `It would flag ${count(flagged)} of ${plural(scored, "recent kept post")}.`,
    shown > 0 && shown < flagged && " The list has the highest scores, and leaves out examples.",
    unscored > 0 && ` ${count(unscored)} more are not scored yet.`,
  ];
}
