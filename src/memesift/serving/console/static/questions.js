// One moderator's hand: the question before them, and the next, with its picture already here.

import { pictureOf, post, send } from "./service.js";
import { previewOf } from "./standing.js";

export class Hand {
  #who;
  #language;
  #waiting = []; // promises of cards, each { question, picture }, or of null when the queue was empty
  #held = new Map(); // the cards that the service has given out, by review

  /** With a `language`, it asks only for memes in that one. */
  constructor(who, language) {
    this.#who = who;
    this.#language = language || null;
  }

  /** The next card that is still ours to answer, with its `preview` as of now, or null. */
  async draw() {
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

  /** One that was fetched early may since have been reported, or settled or quarantined through a copy. */
  async #refresh(card) {
    try {
      if (!(await this.hold(card.question))) return false;
      card.preview = await previewOf({ review: card.question.review });
    } catch (failure) {
      this.#waiting.unshift(card); // it is still held, so nobody else would get it
      throw failure;
    }
    return true;
  }

  /** False if it has gone to someone else, as it does after ten idle minutes. */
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

  /** Makes an earlier question the next, before the `current` card. */
  async putBack(question, current) {
    const ours = await this.hold(question);
    if (ours) this.#waiting.unshift(this.#card(question), ...(current ? [current] : []));
    return ours;
  }

  async skip(question) {
    await post(`v1/reviews/${question.review}/release`, { who: this.#who, skip: true });
  }

  discard({ review }) {
    URL.revokeObjectURL(this.#held.get(review)?.picture);
    this.#held.delete(review);
  }

  /** Waits for the question that is on its way, so that `giveUp` returns that one too. */
  settled() {
    return Promise.allSettled(this.#waiting);
  }

  /** Works while the page is closing. */
  giveUp() {
    const releases = [...this.#held.values()].map(({ question }) => {
      this.discard(question);
      const body = JSON.stringify({ who: this.#who });
      return send(`v1/reviews/${question.review}/release`, { method: "POST", body, keepalive: true });
    });
    return Promise.allSettled(releases);
  }

  async #ask() {
    const question = await post("v1/reviews/next", { who: this.#who, language: this.#language });
    return question && this.#card(question);
  }

  async #card(question) {
    const card = { question, picture: null };
    this.#held.set(question.review, card);
    if (question.has_picture) {
      const address = pictureOf(question.meme);
      const inMemory = send(address).then(async (response) => URL.createObjectURL(await response.blob()));
      card.picture = await inMemory.catch(() => address); // the page then tries again, and says if it cannot
    }
    return card;
  }
}
