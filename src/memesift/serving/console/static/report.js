// The Report page. The service lays it out, so it shows the same as the file that `memesift report` writes.

import { get, visitor } from "./api.js";
import { loadInto } from "./dialogs.js";
import { byId, card, fill, h, table } from "./dom.js";

const DAY_MS = 24 * 60 * 60 * 1000;
const USUAL_DAYS = 30;
const DOWNLOADS = { "report.html": "HTML", "report.csv": "CSV", "report.json": "JSON", "statements.jsonl": "Statements of reasons" };

const form = byId("period");
const dayOf = (time) => new Date(time).toISOString().slice(0, 10);

export function show() {
  form.hidden = visitor.role !== "admin";
  if (form.hidden) return fill(byId("report"), h("p", { class: "notice" }, "Only an admin can see the report."));
  return loadInto(byId("report"), async () => {
    const period = chosenPeriod();
    return layout(await get("review/api/report", period), new URLSearchParams(period));
  });
}

/** The form's days are in UTC, as the counts are, and its last day is part of the period. */
function chosenPeriod() {
  const { since, until } = Object.fromEntries(new FormData(form));
  if (since && until && until < since) throw new Error("The last day is before the first. Choose a later one.");
  const midnight = (day, daysLater) => new Date(Date.parse(day) + daysLater * DAY_MS).toISOString();
  return { ...(since && { since: midnight(since, 0) }), ...(until && { until: midnight(until, 1) }) };
}

function layout({ period, notes, headlines, plots, tables }, query) {
  const links = Object.entries(DOWNLOADS).map(([file, name]) => h("a", { href: `review/api/${file}?${query}`, download: "" }, name));
  return [
    h(
      "div",
      { class: "row spread" },
      h("p", { class: "faint", role: "status" }, `${period}. Removals are counted as they stand now.`),
      h("p", { class: "row downloads" }, h("span", { class: "faint" }, "Download"), links),
    ),
    notes.map((note) => h("p", { class: "notice" }, note)),
    h("dl", { class: "headlines" }, headlines.map(headline)),
    plots.length > 0 && h("div", { class: "columns even" }, plots.map(plot)),
    tables.map(({ title, meaning, heads, rows }) => card(title, h("p", { class: "faint" }, meaning), table(title, heads, rows))),
  ];
}

const headline = ({ title, value, detail }) =>
  h("div", { class: "card" }, h("dt", { class: "faint" }, title), h("dd", {}, h("strong", {}, value), h("span", { class: "faint" }, detail)));

function plot({ title, meaning, svg }) {
  const src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  const image = h("img", { src, alt: "A bar chart. The report's CSV has its numbers.", onload: () => URL.revokeObjectURL(src) });
  return h("div", { class: "card" }, h("h2", {}, title), h("p", { class: "faint" }, meaning), image);
}

form.elements.since.value = dayOf(Date.now() - (USUAL_DAYS - 1) * DAY_MS);
form.elements.until.value = dayOf(Date.now());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});
