// Shows the labels in force on a post or a meme, and users' reports and appeals.

import { get } from "./api.js";
import { decider } from "./deciders.js";
import { badge, capitalised, h, labelBadge, listed, plural } from "./dom.js";
import { enabledNames, isHateAlone } from "./known_policies.js";
import { preferences } from "./preferences.js";

const DECISIONS = { allow: "allowed", review: "held", block: "blocked" };
const SOURCES = { appeal: " on appeal", admin: " as an admin", import: " in a file", trusted: " in a trusted file" };

/**
 * Fetches the label in force and what each new one would change. `subject` has a `review`, an `id` or a `meme`, and
 * may have a `policy`.
 */
export const fetchPreview = (subject) => get("v1/labels/preview", { ...subject, ...(preferences.who && { who: preferences.who }) });

export const subjectOf = (id, meme) => (id ? { id } : { meme });
export const postName = ({ ref, id }) => h("bdi", { class: "ref" }, ref || id);
export const credit = (label) => ["by ", h("bdi", {}, label.who), SOURCES[label.source]];

/** With `blind`, the model's decisions are left out, because they would sway a spot check. */
export function labelStatus(preview, { blind = false } = {}) {
  if (preview.quarantined) return quarantineStatus(preview);
  const others = new Set([...Object.keys(preview.decisions), ...preview.labels.map((label) => label.policy)]);
  others.delete(preview.policy);
  return [ownStatus(preview, blind), [...others].map((policy) => otherStatus(preview, policy, blind))];
}

function quarantineStatus({ decision }) {
  const text = decision === "review" ? " Its picture may be a copy of one in quarantine, so an admin must decide." : " Its picture is in quarantine.";
  return h("p", {}, badge(DECISIONS[decision], decision), text);
}

const reasonFor = ({ reason }) => reason && h("p", { class: "faint words" }, "Reason: ", h("bdi", {}, reason));

/** For a meme with no label of its own. Any label in force is then that of the meme of which it is an altered copy. */
function unlabelledStatus(preview, blind) {
  const { policy, decisions, in_force, match } = preview;
  const [decision, original] = [decisions[policy], in_force ?? (!blind && match)];
  const now = !blind && decision && ["Now ", badge(DECISIONS[decision], decision), " ", decider({ ...preview, decision }), ". "];
  const under = !isHateAlone(enabledNames(policy)) && ` for ${policy}`;
  return [
    h("p", {}, now, "Nobody has labelled ", original ? "this copy" : "it", under, "."),
    original && [h("p", {}, "The original is labelled ", described(original), "."), reasonFor(original)],
  ];
}

function ownStatus(preview, blind) {
  const { id, in_force, meme_label, labels } = preview;
  if (!labels.some((label) => label.label_id === in_force?.label_id)) return unlabelledStatus(preview, blind);
  const differs = id && meme_label && meme_label.label_id !== in_force.label_id;
  return [
    h("p", {}, "Labelled ", described(in_force), in_force.scope === "post" ? ", for this post only." : ", for the whole meme."),
    reasonFor(in_force),
    differs && h("p", {}, "The meme's other posts: ", described(meme_label), "."),
  ];
}

/** Returns a line about another policy than the preview's own, or nothing if its model simply allows the post. */
function otherStatus(preview, policy, blind) {
  const [label, decision] = [labelUnder(preview, policy), preview.decisions[policy]];
  if (label) return h("p", {}, "Labelled ", described(label), ".");
  return !blind && decision && decision !== "allow" && h("p", {}, "Also ", badge(DECISIONS[decision], decision), ` for ${policy}.`);
}

/** Returns the label that applies to a preview's post or meme under any policy. */
export function labelUnder({ id, labels }, policy) {
  const standing = (scope) => labels.find((label) => label.policy === policy && label.status === "stands" && label.scope === scope);
  return (id && standing("post")) || standing("meme");
}

/** Returns words such as "Violence still holds", or nothing if no policy but the `cleared` one keeps the post down. */
export function stillHeld(decisions, cleared) {
  for (const [decision, verb] of [["block", "block"], ["review", "hold"]]) {
    const names = Object.keys(decisions).filter((name) => name !== cleared && decisions[name] === decision);
    if (names.length) return `${capitalised(listed(names))} still ${verb}${names.length > 1 ? "" : "s"}`;
  }
}

const described = (label) => [labelBadge(label), " ", credit(label)];

/** Returns elements for the post's own appeal and reports. */
export function ownReports({ appeal, reports }) {
  const others = reports.filter((report) => report.kind === "report");
  const appeals = reports.filter((report) => report.kind === "appeal");
  return [
    appeal && [h("h3", {}, "An appeal waits on this post"), (appeals.length ? appeals : [appeal]).map(quote)],
    others.length > 0 && [h("h3", {}, `${plural(others.length, "report")} on this post`), others.map(quote)],
  ];
}

export function otherReports({ other_reports }) {
  const named = (report) => h("div", {}, h("p", { class: "faint" }, `${report.kind} on `, postName(report)), quote(report));
  const heading = `${plural(other_reports.length, "report")} on other posts of this meme`;
  return other_reports.length > 0 && h("section", { class: "stack tight others" }, h("h3", {}, heading), other_reports.map(named));
}

const quote = ({ kind, policy, context }) => [
  kind === "report" && !isHateAlone(enabledNames(policy)) && h("p", { class: "faint" }, "Reported for ", h("strong", {}, policy)),
  context && h("blockquote", { class: "words", dir: "auto" }, context),
];
