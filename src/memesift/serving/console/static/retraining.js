// The Models page's card on retraining: the labels so far, the Retrain button, a run's stages and the gate's checks.

import { post, visitor } from "./api.js";
import { confirm } from "./dialogs.js";
import { badge, capitalised, count, h, HATE, percent, plural, table, when, withCode } from "./dom.js";
import { region } from "./region.js";

const OUTCOMES = { promoted: "allow", waiting: "review", rejected: "block", failed: "block" };
const STAGES = {
  starting: "Starting",
  collecting: "Collecting the labels",
  selecting: "Scoring the kept posts",
  training: "Training a challenger",
  judging: "Checking it at the gate",
  publishing: "Storing the version",
};

export const isRunning = ({ turn, error, cancelled_by }) => !turn && !error && !cancelled_by;

/** `act` makes a change and refreshes the page. */
export function retrainingCard(policy, act) {
  const labels = region(labelCounts);
  const latest = region((run) => (run ? describe(run) : h("p", { class: "faint" }, "There has been no retrain yet.")));
  const earlier = region(earlierRuns);
  const status = region((text) => text, { role: "status", class: "unseen" });
  const button = h("button", { onclick: () => (running ? cancel(running) : start()), hidden: visitor.role !== "admin" });
  const query = new URLSearchParams({ policy });
  let running;

  const start = () => act(() => post(`review/api/runs?${query}`));

  async function cancel({ number }) {
    const effect = h("p", {}, "It stores no version. The live version and your labels stay as they are.");
    if (await confirm("Cancel this retrain?", "Cancel the retrain", effect)) act(() => post(`review/api/runs/${number}/cancel?${query}`));
  }

  function update({ runs }) {
    const [last, ...others] = runs.toReversed();
    running = runs.find(isRunning);
    Object.assign(button, { textContent: running ? "Cancel the retrain" : "Retrain", className: running ? "" : "primary" });
    latest.update(last);
    earlier.update(others);
    status.update(last && `Retrain: ${running ? STAGES[running.stage] : outcomeOf(last)}`);
  }

  labels.update(policy, null, "Counting the labels…");
  const top = h("div", { class: "row spread" }, h("h2", {}, "Retraining"), button);
  const element = h("div", { class: "card stack" }, top, labels.element, h("h3", {}, "The last run"), latest.element, earlier.element, status.element);
  return { element, update, showLabels: (progress, instead) => labels.update(policy, progress, instead) };
}

function labelCounts(policy, progress, instead) {
  if (!progress) return h("p", { class: "faint" }, instead);
  const { violating, harmless, without_picture, too_few } = progress;
  const classes = { [policy === HATE ? "hateful" : "violating"]: violating, harmless };
  const figure = ([name, { labels, needed }]) =>
    h(
      "div",
      {},
      h("dt", {}, `${capitalised(name)} labels`),
      h("dd", {}, count(labels)),
      needed > 0 && h("dd", { class: "range" }, h("meter", { max: labels + needed, value: labels, "aria-label": `Progress in ${name} labels` })),
      h("dd", { class: "range" }, needed ? `up to ${count(needed)} more needed` : "enough for the gate"),
    );
  const ready = `A retrain would train on ${plural(progress.new, "label")} that the live version has not learnt.`;
  return [
    h("dl", { class: "figures" }, Object.entries(classes).map(figure)),
    h("p", { class: "faint" }, withCode(too_few ?? ready)),
    without_picture > 0 && h("p", { class: "faint" }, `Left out, as the picture was not kept: ${plural(without_picture, "label")}.`),
  ];
}

function outcomeOf({ turn, error, cancelled_by }) {
  if (turn) return turn.waiting ? "waiting" : turn.outcome;
  return cancelled_by ? "cancelled" : error ? "failed" : "running";
}

/** An earlier run is `folded`, so that its checks take no room until they are asked for. */
function describe(run, folded = false) {
  const { started_at, turn, error, cancelled_by, stage } = run;
  const outcome = outcomeOf(run);
  const time = h("span", { class: "faint" }, when(started_at));
  const top = h("p", { class: "row" }, badge(outcome, OUTCOMES[outcome] ?? "plain"), turn?.version && h("strong", {}, `Version ${turn.version}`), time);
  if (isRunning(run)) return [top, stages(stage), h("p", { class: "faint" }, "It runs at the lowest priority, and the live version goes on answering.")];
  if (!turn) return [top, h("p", {}, cancelled_by ? `It was cancelled by ${cancelled_by}.` : withCode(error))];
  const checks = turn.checks.length > 0 && h("ul", { class: "checks", "aria-label": `The gate's checks on version ${turn.version}` }, turn.checks.map(check));
  const summary = h("summary", {}, `What the gate measured for version ${turn.version}`);
  const reason = h("p", {}, withCode(turn.reason));
  const isListed = checks && !folded;
  return [top, isListed ? checks : reason, turn.gate && h("details", {}, summary, isListed ? reason : checks, measurements(turn.gate))];
}

function stages(current) {
  const reached = Object.keys(STAGES).indexOf(current);
  const item = (text, place) => h("li", { class: place < reached && "done", "aria-current": place === reached && "step" }, text);
  return h("ol", { class: "stages" }, Object.values(STAGES).map(item));
}

const check = ({ name, figure, limit, passed }) =>
  h("li", {}, passed ? badge("passed", "allow") : badge("failed", "block"), h("div", {}, h("strong", {}, name), h("p", { class: "faint" }, `${figure} ${limit}`)));

function earlierRuns(runs) {
  const items = runs.map((run) => h("li", { class: "stack tight" }, describe(run, true)));
  return runs.length > 0 && h("details", {}, h("summary", {}, "Earlier runs"), h("ol", { class: "runs" }, items));
}

function measurements({ fixed, held_back, ece, reviewed, recall, blocked, mentions }) {
  const points = (share) => (100 * share).toFixed(1);
  const compared = (name, set) => set && [`AUROC on ${count(set.n)} ${name}`, points(set.before), points(set.after)];
  const pair = (name, both, format) => both && [name, format(both.live), format(both.challenger)];
  const [group, bias] = Object.entries(mentions).sort((one, other) => other[1].challenger - one[1].challenger)[0] ?? [];
  const rows = [
    compared("memes of the fixed set", fixed),
    compared("held-back labels", held_back),
    pair("Calibration error, beyond chance", ece, (value) => value.toFixed(3)),
    pair("Traffic sent to review", reviewed, percent),
    pair("Recall at that load", recall, percent),
    pair("Traffic blocked", blocked, percent),
    pair(`Most log-odds that a name adds (${group})`, bias, (value) => value.toFixed(2)),
  ];
  return table("The gate's figures", ["Measure", "Live then", "Challenger"], rows.filter(Boolean));
}
