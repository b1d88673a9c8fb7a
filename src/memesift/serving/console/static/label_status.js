// Shows the label in force on a post or a meme, and users' reports and appeals.

import { get } from "./api.js";
import { badge, h, labelBadge, plural } from "./dom.js";
import { preferences } from "./preferences.js";

const DECISIONS = { allow: "allowed", review: "held", block: "blocked" };
const SOURCES = { appeal: " on appeal", admin: " as an admin", import: " in a file", trusted: " in a trusted file" };

/** Fetches the label in force and what each new one would change. `subject` has a `review`, an `id` or a `meme`. */
export const fetchPreview = (subject) => get("v1/labels/preview", { ...subject, ...(preferences.who && { who: preferences.who }) });

export const subjectOf = (id, meme) => (id ? { id } : { meme });
export const postName = ({ ref, id }) => h("bdi", { class: "ref" }, ref || id);
export const credit = (label) => ["by ", h("bdi", {}, label.who), SOURCES[label.source]];

/** With `blind`, the model's decision is left out, because it would sway a spot check. */
export function labelStatus({ id, decision, in_force, meme_label, quarantined }, { blind = false } = {}) {
  if (quarantined) return h("p", {}, badge("blocked", "block"), " Its picture is in quarantine.");
  if (!in_force) {
    const byModel = !blind && decision && ["Now ", badge(DECISIONS[decision], decision), " by the model. "];
    return h("p", {}, byModel, "Nobody has labelled it.");
  }
  const differs = id && meme_label && meme_label.label_id !== in_force.label_id;
  return [
    h("p", {}, "Labelled ", described(in_force), in_force.scope === "post" ? ", for this post only." : ", for the whole meme."),
    in_force.reason && h("p", { class: "faint words" }, "Reason: ", h("bdi", {}, in_force.reason)),
    differs && h("p", {}, "The meme's other posts: ", described(meme_label), "."),
  ];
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

const quote = ({ context }) => context && h("blockquote", { class: "words", dir: "auto" }, context);
