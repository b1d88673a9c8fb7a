// A slider that shows what another review threshold would do to the review load, the precision and the recall.

import { count, fill, h, HATE, percent } from "./dom.js";

export const score = (value) => value.toFixed(value < 0.01 || value > 0.99 ? 4 : 3);

/** Until someone moves it, the slider follows the threshold in force. After that, new data changes only its figures. */
export function thresholdSlider(policy) {
  const number = (oninput) => h("input", { type: "number", min: 1, max: 1e9, required: "", oninput });
  const slider = h("input", { type: "range", oninput: () => pick({ threshold: dial.cuts[slider.value].threshold }) });
  const reviews = number(() => pick({ budget: reviews.valueAsNumber }));
  const memes = number(() => pick({ ...picked }, true));
  const figures = h("dl", { class: "figures" });
  const premise = h("p", { class: "faint" });
  const budgetField = h("label", {}, "Budget, in reviews a day", reviews);
  let dial, state, cut;
  let picked = null; // a `threshold` or a `budget`
  let isTrafficTyped = false;

  function pick(choice, typesTraffic = false) {
    picked = choice;
    isTrafficTyped ||= typesTraffic;
    draw();
  }

  function draw() {
    const { cuts, thresholds } = dial;
    const budget = !picked && state.choice?.reviews_per_day && state.choice;
    if (!isTrafficTyped) setUnlessFocused(memes, dial.memes_per_day);
    const traffic = Math.max(memes.valueAsNumber || 0, 0);
    const fits = (each) => (picked?.budget === undefined ? each.threshold >= (picked?.threshold ?? thresholds.review) : each.reviewed.value * traffic <= picked.budget + 1e-6);
    cut = cuts.find(fits) ?? cuts.at(-1);
    Object.assign(slider, { max: cuts.length - 1, value: cuts.indexOf(cut) });
    if (picked?.budget === undefined) setUnlessFocused(reviews, budget ? budget.reviews_per_day : Math.max(Math.ceil(cut.reviewed.value * traffic - 1e-6), 1));
    const estimate = (name, found, format) => found && [name, format(found.value), `${format(found.low)} to ${format(found.high)}`];
    const shown = [
      ["Threshold", score(cut.threshold), cut.threshold === thresholds.review ? "in force" : "not in force"],
      estimate("Reviews a day", cut.reviewed, (share) => count(share * traffic)),
      cut.recall && (estimate("Precision", cut.precision, percent) ?? ["Precision", "–", "nothing is flagged"]),
      estimate("Recall", cut.recall, percent),
    ].filter(Boolean);
    fill(figures, shown.map(([name, value, range]) => h("div", {}, h("dt", {}, name), h("dd", {}, value), h("dd", { class: "range" }, range))));
    slider.setAttribute("aria-valuetext", shown.map(([name, value]) => `${name} ${value}`).join(", "));
  }

  function update(newDial, newState) {
    if (state && newState.version !== state.version) picked = null;
    [dial, state] = [newDial, newState];
    budgetField.hidden = !state.takes_a_budget;
    premise.textContent = assumptions(dial, state.version, policy);
    draw();
  }

  const fields = h("div", { class: "filters" }, budgetField, h("label", {}, "Memes a day", memes));
  return {
    element: h("div", { class: "stack slider" }, h("label", {}, "Review threshold", slider), figures, fields, premise),
    update,
    reset: () => (picked = null),
    isValid: () => reviews.reportValidity() && memes.reportValidity(),
    values: () => ({ threshold: cut.threshold, reviews: reviews.valueAsNumber, memes: memes.valueAsNumber }),
  };
}

function setUnlessFocused(input, value) {
  if (input !== document.activeElement) input.value = value;
}

function assumptions({ basis, recent, held_out_violations, base_rate, is_traffic_known }, version, policy) {
  const tooFew = `Version ${version} has scored too few recent memes, so the load assumes traffic like`;
  const load = {
    recent: `The load comes from the last ${count(recent)} different memes that version ${version} scored here.`,
    sample: `${tooFew} the sample taken when it was trained.`,
    "held out": `${tooFew} its held-out memes.`,
  };
  const its = version.startsWith("starter") ? "public data, not yours" : "its training data";
  const quality = held_out_violations
    ? `Recall assumes that your violations are like ${count(held_out_violations)} held out from ${its}. Precision also assumes that ${percent(base_rate)} of traffic ${policy === HATE ? "is hateful" : `breaks ${policy}`}.`
    : "Precision and recall are not known until a version is trained.";
  const traffic = is_traffic_known ? "" : " There is too little traffic to measure a whole day's, so enter your memes a day.";
  return `Ranges are 95% intervals. ${load[basis]} Posts that cannot be judged, reports and audits come on top. ${quality}${traffic}`;
}
