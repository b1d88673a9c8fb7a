// The review tasks that one moderator holds: the current one, and the next one with its picture prefetched.

import { pictureUrl, post, send } from "./api.js";
import { fetchPreview } from "./label_status.js";

export class TaskQueue {
  #who;
  #filter;
  #waiting = []; // promises of cards, each { question, picture }, or of null when the queue was empty
  #held = new Map(); // the cards that the service has given out, by review

  /** With a `language` or a `policy`, it asks only for tasks in that language or under that policy. */
  constructor({ who, language, policy }) {
    this.#who = who;
    this.#filter = { language: language || null, policy: policy || "all" };
  }

  /** Returns the next card that this moderator still holds, with a fresh `preview`, or null. */
  async next() {
    for (;;) {
      const early = this.#waiting.length > 0;
      const card = await (this.#waiting.shift() ?? this.#ask());
      if (!card && !early) return null;
      if (card && (await this.#refresh(card))) {
        if (!this.#waiting.length) this.#waiting.push(this.#ask().catch(() => null));
        return card;
      }
    }
  }

  /** Renews a card's hold and preview. A prefetched one may since have been reported, settled or quarantined. */
  async #refresh(card) {
    if (this.#held.get(card.question.review) !== card) return false; // it was discarded, or put back as a new card
    try {
      if (!(await this.hold(card.question))) return false;
      card.preview = await fetchPreview({ review: card.question.review });
    } catch (failure) {
      this.#waiting.unshift(card); // it is still held, so nobody else would get it
      throw failure;
    }
    return true;
  }

  /** Renews the hold. Returns false if the task went to someone else, as it does after ten idle minutes. */
  async hold(question) {
    try {
      Object.assign(question, await post(`v1/reviews/${question.review}/hold`, { who: this.#who }));
      return true;
    } catch (failure) {
      if (failure.code !== "taken") throw failure;
      this.discard(question);
      return false;
    }
  }

  /** Puts an earlier task at the front, before the `current` card. Returns false if it is no longer ours. */
  async putBack(question, current) {
    const ours = await this.hold(question);
    this.discard(question); // it may be the current card
    if (ours) this.#waiting.unshift(this.#card(question), ...(current ? [current] : []));
    return ours;
  }

  /** Makes a card the next one again, unless its task has been closed by then. */
  keep(card) {
    this.#waiting.unshift(card);
  }

  async skip(question) {
    await post(`v1/reviews/${question.review}/release`, { who: this.#who, skip: true });
  }

  discard({ review }) {
    URL.revokeObjectURL(this.#held.get(review)?.picture);
    this.#held.delete(review);
  }

  /** Waits for the task that is being fetched, so that `releaseAll` releases that one too. */
  settled() {
    return Promise.allSettled(this.#waiting);
  }

  /** Releases every held task. It works even while the page is closing. */
  releaseAll() {
    const releases = [...this.#held.values()].map(({ question }) => {
      this.discard(question);
      const body = JSON.stringify({ who: this.#who });
      return send(`v1/reviews/${question.review}/release`, { method: "POST", body, keepalive: true });
    });
    return Promise.allSettled(releases);
  }

  async #ask() {
    const question = await post("v1/reviews/next", { who: this.#who, ...this.#filter });
    return question && this.#card(question);
  }

  async #card(question) {
    const card = { question, picture: null };
    this.#held.set(question.review, card);
    if (question.has_picture) {
      const address = pictureUrl(question.meme);
      const inMemory = send(address).then(async (response) => URL.createObjectURL(await response.blob()));
      card.picture = await inMemory.catch(() => address); // the page then tries again, and says if it cannot
    }
    return card;
  }
}
