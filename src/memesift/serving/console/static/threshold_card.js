// The Models page's card on the review threshold: the one in force, and an admin's ways to change it.

import { post, visitor } from "./api.js";
import { backtestPanel } from "./backtest.js";
import { confirm, open } from "./dialogs.js";
import { count, h, when, withCode } from "./dom.js";
import { region } from "./region.js";
import { score, thresholdSlider } from "./threshold_slider.js";

/** `act` makes a change and refreshes the page. */
export function thresholdCard(policy, act) {
  const inForce = region(describe);
  const history = region(changes, { "aria-live": "polite" });
  const slider = thresholdSlider(policy);
  const setBudget = h("button", { onclick: () => slider.isValid() && chooseBudget(slider.values()) }, "Set this budget");
  const fix = h("button", { onclick: () => chooseThreshold(slider.values()) }, "Fix this threshold");
  const tryIt = h("button", { onclick: () => backtest(slider.values()) }, "Try it on past traffic");
  const actions = h("div", { class: "row" }, tryIt, setBudget, fix);
  const noScores = h("p", { class: "faint" }, "The slider appears once this policy has scored 50 different memes.");
  let state;

  const panel = (threshold) => backtestPanel({ policy, review_threshold: threshold });
  const backtest = ({ threshold }) => open(`A review threshold of ${score(threshold)}`, panel(threshold));

  /** It sends what the page shows, so that nothing happens if the version or the threshold has changed since. */
  async function change(path, fields, title, action, ...content) {
    const shown = new URLSearchParams({ policy, live: state.version, latest: state.choices.at(-1)?.id ?? 0 });
    const notices = state.notices.map((notice) => h("p", { class: "notice" }, withCode(notice)));
    if (!(await confirm(title, action, notices, content))) return;
    await act(async () => {
      await post(`review/api/${path}?${shown}`, fields);
      slider.reset();
    });
  }

  function chooseBudget({ threshold, reviews, memes }) {
    const effect = `From the next batch, the threshold moves with recent scores, so that up to ${count(reviews)} in ${count(memes)} memes go to review. It is about ${score(threshold)} now. The budget also applies to later versions.`;
    change("threshold", { reviews_per_day: reviews, memes_per_day: memes }, `Set a budget of ${count(reviews)} reviews a day?`, "Set this budget", h("p", {}, effect), panel(threshold));
  }

  function chooseThreshold({ threshold }) {
    const effect = `It applies from the next batch, and only to version ${state.version}. A retrained version gets the threshold that keeps the same review load.`;
    change("threshold", { review_threshold: threshold }, `Fix the review threshold at ${score(threshold)}?`, "Fix this threshold", h("p", {}, effect), panel(threshold));
  }

  function changes(choices, canReset) {
    if (!choices.length) return null;
    const [last, earlier] = choices.toReversed();
    const undo = () => change("threshold/undo", {}, "Undo the last change?", "Undo the last change", h("p", {}, `The choice before it was ${nameOf(earlier)}.`));
    const reset = () => change("threshold", {}, "Go back to the default?", "Use the default", h("p", {}, "From the next batch, each version has its own threshold."));
    return [
      h("p", { class: "faint" }, `On ${when(last.created_at)}, ${last.who} chose ${nameOf(last)}.`),
      visitor.role === "admin" && h("div", { class: "row" }, h("button", { onclick: undo }, "Undo the last change"), canReset && h("button", { onclick: reset }, "Use the default")),
    ];
  }

  function update({ threshold, dial }) {
    if (!(state = threshold)) return;
    const { thresholds, origin, notices } = threshold;
    inForce.update(score(thresholds.review), thresholds.block, origin, notices);
    history.update(threshold.choices, Boolean(threshold.choice));
    if (dial) slider.update(dial, threshold);
    [slider.element.hidden, noScores.hidden] = [!dial, Boolean(dial)];
    [actions.hidden, setBudget.hidden] = [!dial || visitor.role !== "admin", !threshold.takes_a_budget];
  }

  const element = h("div", { class: "card stack" }, h("h2", {}, "Threshold"), inForce.element, history.element, noScores, slider.element, actions);
  return { element, update };
}

function describe(review, block, origin, notices) {
  const blocking = block === null ? "Nothing is blocked by its score." : `A score of ${score(block)} or more is blocked.`;
  return [
    h("p", {}, "A score of ", h("strong", {}, review), " or more goes to review. ", withCode(origin), ` ${blocking}`),
    notices.map((notice) => h("p", { class: "notice" }, withCode(notice))),
  ];
}

function nameOf(choice) {
  if (choice?.reviews_per_day) return `a budget of ${count(choice.reviews_per_day)} reviews a day`;
  return (choice?.review_threshold ?? null) === null ? "the default" : `the threshold ${choice.review_threshold} for version ${choice.version}`;
}
