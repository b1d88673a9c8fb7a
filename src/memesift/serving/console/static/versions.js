// The Models page's table of versions, with the buttons that make another one live.

import { post, visitor } from "./api.js";
import { backtestPanel } from "./backtest.js";
import { confirm } from "./dialogs.js";
import { badge, card, count, h, table, when, withCode } from "./dom.js";
import { enabledNames, isHateAlone } from "./known_policies.js";
import { region } from "./region.js";

const STATES = { live: "allow", loading: "review", waiting: "review", answering: "review", "failed to load": "block" };
const SAME_MEMES = "A gain is in points of AUROC, against the version that was live and on the same memes. Gains in different rows are on different memes.";

/** `act` makes a change and refreshes the page. */
export function versionsCard(policy, act) {
  const { element, update } = region(draw);

  function draw(versions, rollbackTo, choice) {
    // Each button sends what this page shows, so that it does nothing if the versions have changed since.
    const live = versions.find((each) => each.live)?.version ?? "";

    function changeLive(version, title, path, text = title, query = {}) {
      async function onclick() {
        const others = !isHateAlone(enabledNames(policy)) && ` It is for ${policy} alone, and the other policies stay as they are.`;
        const effect = h("p", {}, "It starts to score all traffic as soon as it has loaded. No request is lost.", others, thresholdEffect(choice));
        if (!(await confirm(`${title}?`, title, effect, backtestPanel({ policy, model: version })))) return;
        await act(() => post(`${path}?${new URLSearchParams({ policy, live, ...query })}`));
      }
      return visitor.role === "admin" && h("button", { "aria-label": title, onclick }, text);
    }

    const promote = (version) => changeLive(version, `Promote version ${version}`, `review/api/models/${version}/promote`, "Promote");
    const row = ({ version, state, pruned, created, recipe, comparison, reason }) => [
      h("strong", {}, version),
      h("div", { class: "state" }, badge(state, STATES[state] ?? "plain"), version !== live && !pruned && promote(version)),
      h("span", { class: "whole" }, when(created)),
      recipe,
      comparison ? gains(comparison) : "–",
      h("p", { class: "reason" }, reason ? withCode(reason) : "Not gated."),
    ];
    const back = rollbackTo && changeLive(rollbackTo, `Roll back to version ${rollbackTo}`, "review/api/rollback", undefined, { to: rollbackTo });
    return (
      versions.length > 0 &&
      card(
        "Versions",
        table("Versions", ["Version", "State", "Made", "Recipe", "Gain", "The gate"], versions.toReversed().map(row)),
        versions.some((each) => each.comparison) && h("p", { class: "faint" }, SAME_MEMES),
        back && h("div", {}, back),
      )
    );
  }

  return { element, update: ({ versions, rollback_to, threshold }) => update(versions, rollback_to, threshold?.choice) };
}

function thresholdEffect(choice) {
  if (!choice) return null;
  if (choice.reviews_per_day) return " The review budget applies to it too.";
  return ` The fixed threshold ${choice.review_threshold} stays with version ${choice.version}, and does not apply to it.`;
}

function gains({ against, fixed, held_back }) {
  const points = (share) => (100 * share).toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 });
  const gain = (set, memes) =>
    set && [
      h("p", { class: "whole" }, h("strong", {}, points(set.after - set.before)), ` (${points(set.low)} to ${points(set.high)})`),
      h("p", { class: "faint" }, `over version ${against}, on ${count(set.n)} ${memes}`),
    ];
  return [gain(fixed, "memes of the fixed set"), gain(held_back, "held-back labels")];
}
