// A slider that shows what another review threshold would do to precision, recall and the review load.

import { count, fill, h, HATE, percent } from "./dom.js";

export function thresholdSlider({ cuts, thresholds, base_rate, memes_per_day, budgeted, sampled }, policy) {
  const inForce = cuts.findIndex((cut) => cut.threshold === thresholds.review);
  const slider = h("input", { type: "range", max: cuts.length - 1, value: inForce, oninput: update });
  const traffic = h("input", { type: "number", min: 0, value: memes_per_day, oninput: update });
  const figures = h("dl", { class: "figures" });
  const advice = h("p", { class: "faint" });

  function update() {
    const cut = cuts[slider.value];
    const threshold = cut.threshold.toFixed(cut.threshold < 0.01 ? 4 : 3);
    const shown = {
      Threshold: threshold,
      Precision: percent(cut.precision),
      Recall: percent(cut.recall),
      "Reviews a day": count(cut.reviewed * Math.max(traffic.value, 0)),
    };
    fill(figures, Object.entries(shown).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
    slider.setAttribute("aria-valuetext", Object.entries(shown).flat().join(" "));
    const instead = budgeted && [", in place of ", h("code", {}, "reviews_per_day"), ","];
    const change = ["To use it, put ", h("code", {}, `review_threshold = ${threshold}`), " in memesift.toml", instead, " and restart."];
    const reviews = `reviews_per_day = ${Math.round(cut.reviewed * traffic.value)}`;
    const budget = [h("code", {}, reviews), " with ", h("code", {}, `memes_per_day = ${Math.round(traffic.value)}`)];
    change.push(" A score means another load to each version, so if you retrain, set ", budget, " instead.");
    const how = policy === HATE ? change : ["A retrain sets this policy's threshold. The setting ", h("code", {}, "review_threshold"), " is for hate alone."];
    fill(advice, cut === cuts[inForce] ? "This is the threshold in force. The slider changes nothing by itself." : how);
  }

  update();
  const like = sampled ? "the sample taken when the live version was trained" : "the live version's held-out memes";
  const premise = `If ${percent(base_rate)} of your traffic ${policy === HATE ? "is hateful" : `breaks ${policy}`}, and it is like ${like}.`;
  return [
    h("p", { class: "faint" }, premise),
    h("label", {}, "Review threshold", slider),
    figures,
    advice,
    h("label", {}, "Memes a day", traffic),
  ];
}
