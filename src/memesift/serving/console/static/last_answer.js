// The Review page's panel about the moderator's last answer. It is the only place there that shows a score or the judge's opinion.

import { get } from "./api.js";
import { byId, fill, h, labelBadge } from "./dom.js";
import { judgeOpinion } from "./judge_opinion.js";
import { describeReceipt } from "./label_control.js";
import { stillHeld } from "./label_status.js";
import { explain } from "./why.js";

let scoring = null; // aborts the calls for the score

/** `last` is { question, label }, with no label for a skip. `instead` is a sentence to show in its place. */
export function showLastAnswer(last, instead) {
  scoring?.abort(); // a browser has six connections, and slow scores must not take them from labels
  scoring = new AbortController();
  byId("latest").classList.remove("unused");
  byId("latest").querySelector("[data-key=u]").disabled = !last;
  byId("latest").querySelector("[data-key=l]").disabled = !last?.label;
  if (instead || !last?.label) return fill(byId("last"), instead ?? (last ? "Skipped." : "None yet."));
  const [score, holders, opinion] = [h("span"), h("span"), h("span")];
  const scope = last.label.scope === "post" && "for that post only. ";
  fill(byId("last"), labelBadge(last.label), " ", scope, score, " ", holders, describeReceipt(last.label), " ", opinion);
  judgeOpinion(last.label, scoring.signal).then((said) => fill(opinion, said), () => {}); // the answer is stored either way
  showScore(last, score, holders, scoring).catch(() => fill(score, "It is stored. The model's score cannot be had just now."));
}

/** Shows only the score of the label's own policy, as the moderator may yet be asked about the others. */
async function showScore({ question, label }, score, holders, { signal }) {
  const post = question.id && (await get("v1/verdicts", { id: question.id }, signal));
  const held = post && !label.violates && stillHeld(post.decisions, label.policy);
  fill(holders, held && [h("strong", {}, `${held} the post.`), " "]);
  // A post has no score under a policy that was enabled after it came.
  const scored = post?.policies[label.policy] ? post : (await explain(question.meme, label.policy, true, signal)).verdict;
  fill(score, "The model scored it ", h("strong", {}, scored.policies[label.policy].score.toFixed(2)), ".");
}
