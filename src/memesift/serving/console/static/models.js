// The Models page: one policy's versions, the gate's findings on them, and which one is live.

import { get, post, visitor } from "./api.js";
import { attempt, confirm, loadInto } from "./dialogs.js";
import { badge, byId, card, command, count, fill, h, HATE, percent, table, when, withCode } from "./dom.js";
import { enabledNames, isHateAlone, policyPicker, refreshPolicies } from "./known_policies.js";
import { qualityChart } from "./quality_chart.js";
import { thresholdSlider } from "./threshold_slider.js";

const OUTCOMES = { promoted: "allow", rejected: "block", skipped: "plain" };
const STATES = { live: "allow", loading: "review", waiting: "review", answering: "review", "failed to load": "block" };
const POLL_MS = 2000;
const UNTRAINED = { rule: "works from its words and examples alone", classifier: "is scored by a classifier that has not learnt from your labels" };

let pollTimer;
let policy; // the name of the one that is shown

/** Shows the policy that the URL names, or else the first that is enabled. */
export async function show(named) {
  clearTimeout(pollTimer);
  pollTimer = null;
  await refreshPolicies();
  policy = named || enabledNames(HATE)[0];
  fill(byId("models-policy"), policyPicker("Policy", enabledNames(policy), policy, choose));
  return reload();
}

/** Changes the URL with no `hashchange` event, which would take the focus from the list. */
function choose(name) {
  history.replaceState(null, "", `#models/${(policy = name)}`);
  reload();
}

const fetchOverview = () => get("review/api/models", { policy });
const reload = () => loadInto(byId("overview"), async () => overview(pollWhileBusy(await fetchOverview())));

/** Polls while a version loads or a retrain runs, and redraws the page when that changes. */
function pollWhileBusy(shown) {
  const progress = ({ notices, runs }) => JSON.stringify([notices, runs.at(-1)]);
  async function poll() {
    const timer = pollTimer;
    const isOnScreen = () => pollTimer === timer && shown.policy === policy && byId("overview").offsetParent;
    const now = isOnScreen() && (await fetchOverview().catch(() => shown));
    if (!isOnScreen()) return;
    if (progress(now) === progress(shown) || document.querySelector("dialog[open]")) pollWhileBusy(shown);
    else fill(byId("overview"), overview(pollWhileBusy(now)));
  }
  const last = shown.runs.at(-1);
  clearTimeout(pollTimer);
  pollTimer = (shown.notices.length > 0 || (last && !last.turn && !last.error)) && setTimeout(poll, POLL_MS);
  return shown;
}

const points = (share) => (100 * share).toFixed(1);
const commandFor = (policy, text) => command(policy === HATE ? text : `${text} --policy ${policy}`);

function overview({ policy, versions, notices, rollback_to, starter_advice, runs, audit, dial }) {
  if (!versions.length) {
    return card("There is no model yet", h("p", {}, "Train one with ", commandFor(policy, "train --train FILE --val FILE --publish"), "."));
  }
  const newestFirst = runs.toReversed();
  // Each button sends what this page shows, so that it does nothing if the versions have changed since.
  const live = versions.find((each) => each.live);
  const shown = { policy, live: live?.version ?? "" };
  const back = rollback_to && changeLive(`Roll back to version ${rollback_to}`, "review/api/rollback", { ...shown, to: rollback_to });
  const isMeasured = versions.some((each) => each.validation);
  const threshold = dial ? thresholdSlider(dial, policy) : !live && h("p", {}, "No version is live. Promote one above.");
  return [
    notices.map((notice) => h("p", { class: "notice" }, notice)),
    live && !live.validation && untrained(policy, live),
    starter_advice && card("There is a newer starter", h("p", {}, withCode(starter_advice))),
    card("Retraining", runs.length ? retrain(newestFirst[0]) : noRetrainYet(policy), earlierRetrains(newestFirst.slice(1))),
    card("Versions", versionTable(versions.toReversed(), shown), back && h("div", {}, back)),
    h(
      "div",
      { class: threshold ? "columns even" : "stack" },
      isMeasured ? card("Quality over time", quality(versions), h("h3", {}, "On live traffic"), audited(audit, policy)) : card("On live traffic", audited(audit, policy)),
      threshold && card("Threshold", threshold),
    ),
  ];
}

function untrained(policy, { recipe }) {
  const meaning = "Its scores are not calibrated, so it can send a post to review and never blocks one. Once it has enough labels, a retrain trains a version and measures it.";
  return card(
    "No figures yet",
    h("p", {}, h("strong", {}, policy), ` ${UNTRAINED[recipe]}, so it has not been measured on your posts.`),
    h("p", { class: "faint" }, meaning),
  );
}

function noRetrainYet(policy) {
  return h("p", {}, "There has been no turn yet. Run ", commandFor(policy, "retrain"), ", and it will train or say what it needs.");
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

function versionTable(versions, shown) {
  const promote = (version) => changeLive(`Promote version ${version}`, `review/api/models/${version}/promote`, shown, "Promote");
  const row = ({ version, state, pruned, created, recipe, validation, reason }) => [
    h("strong", {}, version),
    h("div", { class: "state" }, badge(state, STATES[state] ?? "plain"), version !== shown.live && !pruned && promote(version)),
    h("span", { class: "whole" }, when(created)),
    recipe,
    h("span", { class: "whole" }, !validation || validation.auroc === null ? "–" : interval(validation)),
    h("p", { class: "reason" }, reason ? withCode(reason) : "Not gated."),
  ];
  return table("Versions", ["Version", "State", "Made", "Recipe", "AUROC", "The gate"], versions.map(row));
}

const interval = ({ auroc, intervals }) => `${points(auroc)} (${intervals.auroc.map(points).join(" to ")})`;

function changeLive(title, path, shown, text = title) {
  async function onclick() {
    const others = !isHateAlone(enabledNames(shown.policy)) && ` It is for ${shown.policy} alone, and the other policies stay as they are.`;
    const explanation = h("p", {}, "It starts to score all traffic as soon as it has loaded. No request is lost.", others);
    if (!(await confirm(`${title}?`, title, explanation))) return;
    await attempt(() => post(`${path}?${new URLSearchParams(shown)}`));
    await reload();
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

function audited({ labels, hateful, precision, recall }, policy) {
  if (!labels) return h("p", { class: "faint" }, "No audit has been answered in 30 days. They come up in Review as spot checks.");
  const basis = `from ${count(labels)} audited posts in 30 days, ${count(hateful)} of them ${policy === HATE ? "hateful" : "violations"}`;
  return h("p", {}, `Precision ${percent(precision)} and recall ${percent(recall)}, ${basis}.`);
}
