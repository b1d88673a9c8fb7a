// The Models page: one policy's labels, retraining, threshold and versions. It follows changes by itself.

import { get } from "./api.js";
import { attempt, loadInto } from "./dialogs.js";
import { byId, card, command, count, fill, h, HATE, percent, withCode } from "./dom.js";
import { enabledNames, policyPicker, refreshPolicies } from "./known_policies.js";
import { region } from "./region.js";
import { isRunning, retrainingCard } from "./retraining.js";
import { thresholdCard } from "./threshold_card.js";
import { versionsCard } from "./versions.js";

const POLL_MS = { busy: 1500, idle: 4000 };
const UNTRAINED = { rule: "works from its words and examples alone", classifier: "is scored by a classifier that has not learnt from your labels" };
const TAUGHT = "has learnt from the judge and has too few of your labels";

/** Shows the policy that the URL names, or else the first that is enabled. */
export async function show(named) {
  await refreshPolicies();
  const policy = named || enabledNames(HATE)[0];
  fill(byId("models-policy"), policyPicker("Policy", enabledNames(policy), policy, choose));
  return load(policy);
}

/** Changes the URL with no `hashchange` event, which would take the focus from the list. */
function choose(policy) {
  history.replaceState(null, "", `#models/${policy}`);
  load(policy);
}

const load = (policy) => loadInto(byId("overview"), async () => follow(policy, await get("review/api/models", { policy })));

/** Returns the page's cards, and keeps them current for as long as they are on the screen. */
function follow(policy, first) {
  const advice = region(notices);
  const audit = region(audited);
  const [retraining, threshold, versions] = [retrainingCard, thresholdCard, versionsCard].map((make) => make(policy, act));
  const columns = h("div", { class: "columns even" }, retraining.element, h("div", { class: "stack" }, threshold.element, audit.element));
  const page = h("div", { class: "stack" }, advice.element, columns, versions.element);
  let shown;
  let asked = 0;
  let isCounting = false;

  function draw(overview) {
    shown = overview;
    const live = overview.versions.find((each) => each.live);
    advice.update(policy, overview.notices, overview.starter_advice, live, overview.versions.length);
    columns.hidden = !live;
    for (const part of [retraining, threshold, versions]) part.update(overview);
    audit.update(policy, overview.audit);
    if (live && !isCounting) countLabels();
  }

  /** Counting may take seconds in a large home, so the rest of the page does not wait for it. */
  async function countLabels() {
    isCounting = true;
    await get("review/api/models/labels", { policy }).then(retraining.showLabels, (failure) => retraining.showLabels(null, failure.message));
    isCounting = false;
  }

  /** An open dialog must find the page as it was, so that it can act on what was shown and give the focus back. */
  async function refresh() {
    const request = ++asked;
    const overview = await get("review/api/models", { policy }).catch(() => null);
    if (overview && request === asked && !document.querySelector("dialog[open]")) draw(overview);
  }

  /** Makes a change, and then shows the state of things whether or not it was refused. */
  async function act(change) {
    await attempt(change);
    await refresh();
  }

  async function poll() {
    do {
      const isBusy = shown.notices.length > 0 || shown.runs.some(isRunning);
      await new Promise((resolve) => setTimeout(resolve, isBusy ? POLL_MS.busy : POLL_MS.idle));
      if (page.offsetParent && !document.hidden) await refresh();
    } while (page.offsetParent);
  }

  draw(first);
  poll();
  return page;
}

function notices(policy, ofReplicas, starterAdvice, live, versionCount) {
  if (!versionCount) return card("There is no model yet", h("p", {}, "Train one with ", command("train --train FILE --val FILE --publish"), "."));
  const meaning = "Its scores are not calibrated, so it can send a post to review and never blocks one. Once it has enough labels, a retrain trains a version and measures it.";
  return [
    ofReplicas.map((notice) => h("p", { class: "notice" }, notice)),
    !live && h("p", { class: "notice" }, "No version is live. Promote one below."),
    live?.is_calibrated === false &&
      card(
        "No figures yet",
        h("p", {}, h("strong", {}, policy), ` ${live.is_measured ? TAUGHT : UNTRAINED[live.recipe]}, so it has not been measured on your posts.`),
        h("p", { class: "faint" }, meaning),
      ),
    starterAdvice && card("There is a newer starter", h("p", {}, withCode(starterAdvice))),
  ];
}

function audited(policy, { labels, hateful, precision, recall }) {
  const basis = `from ${count(labels)} audited posts in 30 days, ${count(hateful)} of them ${policy === HATE ? "hateful" : "violations"}`;
  return card(
    "On live traffic",
    labels
      ? h("p", {}, `Precision ${percent(precision)} and recall ${percent(recall)}, ${basis}.`)
      : h("p", { class: "faint" }, "No audit has been answered in 30 days. They come up in Review as spot checks."),
  );
}
