// Ignores an answer that comes too soon to be meant, as from a double press or a held key.

const MIN_VIEW_MS = 500;

export class AnswerPause {
  #controls;
  #timer = null;

  /** `controls` returns the element that groups the answers' buttons, followed by any buttons outside it. */
  constructor(controls) {
    this.#controls = controls;
  }

  start() {
    const [group, ...others] = this.#controls();
    const mark = (paused) => [...group.children, ...others].forEach((each) => each.setAttribute("aria-disabled", paused));
    mark(true);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = null;
      mark(false);
    }, MIN_VIEW_MS);
  }

  /** Every press starts the pause again, so a burst of presses gives one answer at most. */
  press(act) {
    const early = this.#timer !== null;
    this.start();
    this.#controls()[0].focus({ preventScroll: true }); // or Space would press the same button again
    if (!early) act();
  }
}
