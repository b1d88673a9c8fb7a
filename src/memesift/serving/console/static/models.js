// The Models page: the versions, the gate's findings on them, and which one is live.

import { get, post, visitor } from "./api.js";
import { attempt, confirm, loadInto } from "./dialogs.js";
import { badge, byId, count, fill, h, percent, table, when } from "./dom.js";
import { qualityChart } from "./quality_chart.js";
import { thresholdSlider } from "./threshold_slider.js";

const OUTCOMES = { promoted: "allow", rejected: "block", skipped: "plain" };
const STATES = { live: "allow", loading: "review", waiting: "review", answering: "review", "failed to load": "block" };
const POLL_MS = 2000; // milliseconds

let pollTimer;

export const show = () => loadInto(byId("overview"), async () => overview(pollWhileBusy(await get("review/api/models"))));

/** Polls while a version loads or a retrain runs, and redraws the page when that changes. */
function pollWhileBusy(shown) {
  const progress = ({ notices, runs }) => JSON.stringify([notices, runs.at(-1)]);
  async function poll() {
    const timer = pollTimer;
    const isOnScreen = () => pollTimer === timer && byId("overview").offsetParent;
    const now = isOnScreen() && (await get("review/api/models").catch(() => shown));
    if (!isOnScreen()) return;
    if (progress(now) === progress(shown) || document.querySelector("dialog[open]")) pollWhileBusy(shown);
    else fill(byId("overview"), overview(pollWhileBusy(now)));
  }
  const last = shown.runs.at(-1);
  clearTimeout(pollTimer);
  pollTimer = (shown.notices.length > 0 || (last && !last.turn && !last.error)) && setTimeout(poll, POLL_MS);
  return shown;
}

const card = (title, ...content) => h("div", { class: "card stack" }, h("h2", {}, title), content);
const command = (text) => h("code", {}, `memesift ${text}`);
const points = (share) => (100 * share).toFixed(1);
/** Renders the text between backticks as code, since a retrain's reason may hold commands. */
const withCode = (text) => text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));

function overview({ versions, notices, rollback_to, starter_advice, runs, audit, dial: cuts }) {
  if (!versions.length) {
    return card("There is no model yet", h("p", {}, "Train one with ", command("train --train FILE --val FILE --publish"), "."));
  }
  const newestFirst = runs.toReversed();
  // Each button sends what this page shows, so that it does nothing if the versions have changed since.
  const live = versions.find((each) => each.live)?.version ?? "";
  const back = rollback_to && changeLive(`Roll back to version ${rollback_to}`, "review/api/rollback", { live, to: rollback_to });
  return [
    notices.map((notice) => h("p", { class: "notice" }, notice)),
    starter_advice && card("There is a newer starter", h("p", {}, withCode(starter_advice))),
    card("Retraining", runs.length ? retrain(newestFirst[0]) : noRetrainYet(), earlierRetrains(newestFirst.slice(1))),
    card("Versions", versionTable(versions.toReversed(), live), back && h("div", {}, back)),
    h(
      "div",
      { class: "columns even" },
      card("Quality over time", quality(versions), h("h3", {}, "On live traffic"), audited(audit)),
      card("Threshold", cuts ? thresholdSlider(cuts) : h("p", {}, "No version is live. Promote one above.")),
    ),
  ];
}

function noRetrainYet() {
  return h("p", {}, "There has been no turn yet. Run ", command("retrain"), ", and it will train or say what it needs.");
}

function retrain({ started_at, turn, error }) {
  const time = h("span", { class: "faint" }, when(started_at));
  if (!turn) {
    const cause = error ?? "The live version goes on answering meanwhile.";
    return [h("p", { class: "row" }, error ? badge("failed", "block") : badge("running", "plain"), time), h("p", {}, cause)];
  }
  const outcome = turn.waiting ? badge("waiting", "review") : badge(turn.outcome, OUTCOMES[turn.outcome]);
  return [
    h("p", { class: "row" }, outcome, turn.version && h("strong", {}, `Version ${turn.version}`), time),
    h("p", {}, withCode(turn.reason)),
    turn.gate && h("details", {}, h("summary", {}, "What the gate measured"), findings(turn.gate)),
  ];
}

function earlierRetrains(runs) {
  const items = runs.map((run) => h("li", { class: "stack tight" }, retrain(run)));
  return runs.length > 0 && h("details", {}, h("summary", {}, "Earlier turns"), h("ol", { class: "turns" }, items));
}

function findings({ fixed, held_back, ece, reviewed, recall, blocked, mentions }) {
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

function versionTable(versions, live) {
  const promote = (version) => changeLive(`Promote version ${version}`, `review/api/models/${version}/promote`, { live }, "Promote");
  const row = ({ version, state, pruned, created, recipe, validation, reason }) => [
    h("strong", {}, version),
    h("div", { class: "state" }, badge(state, STATES[state] ?? "plain"), version !== live && !pruned && promote(version)),
    h("span", { class: "whole" }, when(created)),
    recipe,
    h("span", { class: "whole" }, validation.auroc === null ? "–" : interval(validation)),
    h("p", { class: "reason" }, reason ? withCode(reason) : "Not gated."),
  ];
  return table("Versions", ["Version", "State", "Made", "Recipe", "AUROC", "The gate"], versions.map(row));
}

const interval = ({ auroc, intervals }) => `${points(auroc)} (${intervals.auroc.map(points).join(" to ")})`;

function changeLive(title, path, shown, text = title) {
  async function onclick() {
    const explanation = h("p", {}, "It starts to score all traffic as soon as it has loaded. No request is lost.");
    if (!(await confirm(`${title}?`, title, explanation))) return;
    await attempt(() => post(`${path}?${new URLSearchParams(shown)}`));
    await show();
    document.querySelector("[data-page=models] h1").focus({ preventScroll: true });
  }
  return visitor.role === "admin" && h("button", { "aria-label": title, onclick }, text);
}

function quality(versions) {
  const place = h("div");
  new ResizeObserver(() => place.clientWidth && fill(place, qualityChart(versions, place.clientWidth))).observe(place);
  const explanation =
    "Each version's AUROC on its own validation memes, with a 95% interval. Those memes change as labels come, and " +
    "the starter's are not yours, so only the gate compares like with like.";
  return [place, h("p", { class: "faint" }, explanation)];
}

function audited({ labels, hateful, precision, recall }) {
  if (!labels) return h("p", { class: "faint" }, "No audit has been answered in 30 days. They come up in Review as spot checks.");
  const basis = `from ${count(labels)} audited posts in 30 days, ${count(hateful)} of them hateful`;
  return h("p", {}, `Precision ${percent(precision)} and recall ${percent(recall)}, ${basis}.`);
}
