// The History dialog: a meme's scores and labels, with controls to correct a label.

import { askToQuarantine, mayReverse, undoLabel } from "./actions.js";
import { get } from "./api.js";
import { decider } from "./deciders.js";
import { attempt, loadInto, open } from "./dialogs.js";
import { badge, fill, h, labelBadge, table, titled, when, words } from "./dom.js";
import { judgeOpinion } from "./judge_opinion.js";
import { enabledNames, policyNamed, policyPicker, refreshPolicies } from "./known_policies.js";
import { describeReceipt, LabelControl } from "./label_control.js";
import { credit, fetchPreview, postName, subjectOf } from "./label_status.js";
import { thumbnail } from "./pictures.js";
import { hasSeveralPolicies, policyScores } from "./policy_scores.js";
import { preferences } from "./preferences.js";
import { foldedRule } from "./rules.js";

const STATES = { stands: "allow", outranked: "review", replaced: "plain", undone: "plain" };

/** It opens on `policy`. `changed` is called after every change, even one that ends after the dialog has closed. */
export function openHistory(hit, policy, changed) {
  const subject = subjectOf(hit.verdict?.id, hit.meme);
  const place = h("div", { class: "stack" });
  const outcome = h("p", { role: "status" });
  const picker = h("div"); // outside `place`, so that it keeps the focus while that loads
  const dialog = open("History", h("div", { class: "stack history" }, thumbnail(hit), words(hit), outcome, picker, place));
  let busy = false;

  /** Runs one change at a time. `work` returns a sentence about what it did, or nothing if it did nothing. */
  async function change(work) {
    if (busy) return;
    dialog.setAttribute("aria-busy", (busy = true));
    const done = await attempt(work);
    if (done) changed();
    if (done && dialog.open) {
      fill(outcome, done);
      dialog.querySelector("h2").focus({ preventScroll: true });
      await reload();
      outcome.scrollIntoView({ block: "nearest" });
    }
    dialog.setAttribute("aria-busy", (busy = false));
  }

  const label = (store) => change(async () => `Your label is stored. ${describeReceipt(await store())}`);
  const undo = (given) => change(async () => (await mayReverse(given, "Undo it")) && undoLabel(given).then(() => "The label is undone."));
  const quarantine = () =>
    change(async () => {
      const given = await askToQuarantine(subject);
      return given && `The picture is in quarantine ${given.quarantine_id}. Give an admin that number.`;
    });

  async function content() {
    const [preview] = await Promise.all([fetchPreview({ ...subject, policy }), refreshPolicies()]);
    const { action, rule } = policyNamed(preview.policy) ?? {};
    const control = new LabelControl(subject, preview, { action, onanswer: label, wantsPicture: !hit.is_whole });
    if (preview.quarantined) return control.facts;
    if (!picker.firstChild) fill(picker, policyPicker("Policy", enabledNames(policy, ...Object.keys(preview.decisions)), policy, choose));
    const { scores } = await get(`review/api/memes/${hit.meme}`);
    const isRemoved = subject.id && preview.decision === "block";
    const { statement } = isRemoved ? await get("v1/verdicts", subject) : {};
    const own = preview.labels.find((each) => each.who === preferences.who && each.policy === preview.policy && !each.undone_at);
    const opinion = own && (await judgeOpinion(own));
    const actions = [
      control.choices,
      control.buttons,
      hit.has_picture && h("div", {}, h("button", { onclick: quarantine }, "Quarantine")),
    ];
    control.pause();
    return [
      picker.firstChild && rule && h("div", { class: "faint" }, foldedRule(rule)),
      control.facts,
      opinion && h("p", {}, opinion),
      statement && titled("The poster is told", `${statement.text} ${statement.appeal}`),
      preferences.who ? actions : h("p", { class: "faint" }, "To change its labels, give your name in Review first."),
      preview.labels.length > 0 && [
        h("h3", {}, "Labels"),
        table("Labels", ["State", "Label", "Given", "Reason"], preview.labels.map((each) => labelRow(each, undo))),
      ],
      scores.length > 0 && [
        h("h3", {}, "Latest scores, of its copies too"),
        table("Scores", ["Decision", "Score", "Post", "Version", "When"], scores.map(scoreRow)),
      ],
    ];
  }

  function choose(name) {
    policy = name;
    fill(outcome);
    reload();
  }

  const reload = () => loadInto(place, content);
  reload();
}

function labelRow(label, undo) {
  const ending = label.undone_at
    ? h("p", { class: "faint" }, "by ", h("bdi", {}, label.undone_by), `, ${when(label.undone_at)}`)
    : preferences.who && [" ", h("button", { onclick: () => undo(label) }, "Undo")];
  return [
    [badge(label.status, STATES[label.status]), ending],
    [labelBadge(label), label.scope === "post" ? [" for ", postName(label), " only"] : " for the meme"],
    [credit(label), h("p", { class: "faint" }, when(label.created_at))],
    label.reason,
  ];
}

const scoreRow = ({ verdict, created_at }) => [
  [badge(verdict.decision), verdict.decided_by !== "model" && [" ", decider(verdict)]],
  hasSeveralPolicies(verdict) ? policyScores(verdict, 3) : verdict.score.toFixed(3),
  postName(verdict),
  verdict.model_version,
  when(created_at),
];
