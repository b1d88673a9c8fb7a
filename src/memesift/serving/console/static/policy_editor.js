// The form that writes a new policy, or a policy's next revision.

import { get, post } from "./api.js";
import { h, HATE } from "./dom.js";
import { field, formError, showFormErrors } from "./form_fields.js";
import { preferences } from "./preferences.js";
import { RulePreview } from "./rule_preview.js";

const NEW = { name: "", revision: 0, rule: "", statement: "", priority: "normal", action: "remove" };
const PRIORITIES = { normal: "Normal", urgent: "Urgent: reviewed first" };
const ACTIONS = { remove: "Remove the post", escalate: "Escalate, and leave it up" };

/** Returns the editor's elements. `close` is called with the saved policy, or with nothing if the person cancels. */
export async function policyEditor(policy = NEW, close) {
  const isNew = policy === NEW;
  const area = (name, rows) => h("textarea", { name, rows, dir: "auto" }, policy[name]);
  const option = (name) => ([value, text]) => h("option", { value, selected: value === policy[name] }, text);
  const choice = (name, options) => h("select", { name }, Object.entries(options).map(option(name)));
  const rule = area("rule", 4);
  const save = h("button", { class: "primary" }, isNew ? "Turn it on" : policy.enabled ? "Save" : "Save and turn on");
  const form = h(
    "form",
    { class: "card stack", onsubmit },
    h("h2", {}, isNew ? "A new policy" : `Revision ${policy.revision + 1} of ${policy.name}`),
    isNew && field("Name", h("input", { name: "name", autocomplete: "off", autocapitalize: "none" }), "Lower-case letters, digits and hyphens. It cannot be changed later."),
    field("Rule", rule, "Say in a sentence or two which posts break it. Moderators see it too."),
    field("Statement, if any", area("statement", 2), "What the poster is told."),
    h("div", { class: "filters" }, field("Priority", choice("priority", PRIORITIES)), field("When a moderator confirms it", choice("action", ACTIONS))),
    isTrained(policy) && h("p", { class: "notice" }, `Version ${policy.live_version} was trained on labels. It goes on scoring until the next retrain, whatever the rule says.`),
    formError(),
    h("div", { class: "row" }, save, h("button", { type: "button", onclick: () => close() }, "Cancel")),
  );
  const preview = new RulePreview(rule, isNew ? [] : await get(`review/api/policies/${policy.name}/examples`), whyNoPreview(policy));

  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    const fields = { name: policy.name, ...Object.fromEntries(new FormData(form)), examples: preview.marks, replaces: policy.revision };
    form.ariaBusy = true;
    showFormErrors(form);
    await post("review/api/policies", { ...fields, ...(preferences.who && { who: preferences.who }) }).then(close, (failure) => showFormErrors(form, failure));
    form.ariaBusy = false;
  }

  return h("div", { class: "columns even editor" }, form, preview.posts, preview.examples);
}

const isTrained = ({ name, live_version }) => name !== HATE && live_version && live_version !== "starter";

function whyNoPreview({ name, model }) {
  if (model) return `The classifier ${model.name} scores this policy, and is kept. The rule is for moderators, so it has no preview.`;
  return name === HATE && "A trained model scores this policy. The rule is for moderators, so it has no preview.";
}
