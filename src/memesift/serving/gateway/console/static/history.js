// A meme's scores and labels, and the means to put a wrong label right.

import { loadInto, open } from "./dialogs.js";
import { badge, h, labelBadge, table, when, words } from "./dom.js";
import { preferences } from "./preferences.js";
import { askToQuarantine, undoLabel } from "./rulings.js";
import { get, post } from "./service.js";

/** `changed` is called on closing, if anything was. */
export function openHistory(hit, changed) {
  const place = h("div", { class: "stack" });
  const trouble = h("p", { class: "notice", role: "alert" });
  const dialog = open("History", trouble, place);
  const reload = () => loadInto(place, () => history(hit, action));

  function action(text, change, { ends = false } = {}) {
    async function onclick() {
      try {
        if (!(await change())) return;
      } catch (failure) {
        return trouble.replaceChildren(failure.message);
      }
      trouble.replaceChildren();
      dialog.addEventListener("close", changed);
      if (ends) return dialog.close();
      dialog.querySelector("button").focus();
      reload();
    }
    return preferences.who && h("button", { onclick }, text);
  }

  reload();
}

async function history(hit, action) {
  const { meme, verdict, has_picture } = hit;
  const { scores, labels } = await get(`review/api/memes/${meme}`);
  const label = (hateful) => () => post("v1/labels", { id: verdict.id, who: preferences.who, hateful });
  const labelRow = (given) => [
    when(given.created_at),
    `${given.who} (${given.source})`,
    [labelBadge(given), given.scope === "post" && ` for ${given.ref ?? given.id} only`],
    given.reason,
    given.undone_at ? `${when(given.undone_at)}, by ${given.undone_by}` : action("Undo", () => undoLabel(given)),
  ];
  return [
    words(hit),
    verdict && h("p", { class: "faint" }, `Verdict ${verdict.id}`),
    h("h3", {}, "Labels"),
    labels.length
      ? table("Labels", ["When", "Who", "Label", "Reason", "Undone"], labels.map(labelRow))
      : h("p", { class: "faint" }, "Nobody has labelled it."),
    !preferences.who && h("p", { class: "faint" }, "To change its labels, give your name in Review first."),
    verdict &&
      h(
        "p",
        { class: "row" },
        action("Label it hateful", label(true)),
        action("Label it not hateful", label(false)),
        has_picture && action("Quarantine", () => askToQuarantine({ id: verdict.id }), { ends: true }),
      ),
    scores.length > 0 && [
      h("h3", {}, "Latest scores, of its copies too"),
      table("Scores", ["When", "Post", "Version", "Score", "Decision"], scores.map(scoreRow)),
    ],
  ];
}

const scoreRow = ({ verdict, created_at }) => [
  when(created_at),
  verdict.ref ?? verdict.id,
  verdict.model_version,
  verdict.score.toFixed(3),
  [badge(verdict.decision), verdict.source === "review" && " by a person"],
];
