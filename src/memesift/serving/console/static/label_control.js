// The control that gives labels, shared by the Review page and the History dialog.

import { mayReverse } from "./actions.js";
import { AnswerPause } from "./answer_pause.js";
import { post } from "./api.js";
import { showError } from "./dialogs.js";
import { answerName, capitalised, fill, h, plural } from "./dom.js";
import { enabledNames, enabledPolicies, isHateAlone } from "./known_policies.js";
import { labelStatus, labelUnder, otherReports, ownReports, postName, stillHeld } from "./label_status.js";
import { preferences } from "./preferences.js";

const RETRY_MS = [0, 1000, 3000];
const REPLY_MS = 30_000;
const WARNINGS = {
  outranked: "It is stored, but an earlier label stands over it.",
  picture_needed: "It acts, but cannot train a model without the picture.",
  unseen_reports: "A report or an appeal came while you were looking, and is still in the queue.",
};

/** Returns sentences about the freed posts and the warnings in a label's receipt. */
export function describeReceipt({ warnings, posts_freed }) {
  const freed = typeof posts_freed === "number" ? [`It freed ${plural(posts_freed, "post")}.`] : [];
  return [...freed, ...warnings.map((warning) => WARNINGS[warning] ?? warning)].join(" ");
}

/**
 * The page puts `facts`, `choices`, `buttons` and `otherPolicies` where it wants them. A press of a button calls
 * `onanswer` with a function that stores the label and gives its receipt. `action` is that of the preview's policy, and
 * `draft` holds the choices to start with.
 */
export class LabelControl {
  #subject;
  #preview;
  #action;
  #blind;
  #id = crypto.getRandomValues(new Uint32Array(4)).join("-"); // randomUUID needs HTTPS
  #reason;
  #scope;
  #picture;
  #answers;
  #others;
  #pause = new AnswerPause(() => [this.buttons, ...this.#others.map(({ element }) => element)]);

  constructor(subject, preview, { action, onanswer, onskip, draft = {}, blind = false, keys = false, wantsPicture = false }) {
    this.#subject = subject;
    this.#preview = preview;
    this.#action = action;
    this.#blind = blind;
    const hint = (key) => keys && key && [" ", h("kbd", {}, key.toUpperCase())];
    const button = (key, text, kind, act, ...more) =>
      h("button", { "data-key": key, class: kind, onclick: () => this.#pause.press(act) }, h("span", {}, text, hint(key)), more);

    this.#reason = h("input", { "data-key": "r", maxlength: 2000, autocomplete: "off", value: draft.reason ?? "" });
    const key = this.#decidesAppeal ? "c" : "o";
    const scope = draft.scope ?? (preview.in_force?.scope === "post" ? "post" : this.#usualScope);
    const checked = scope !== this.#usualScope;
    this.#scope = h("input", { "data-key": key, type: "checkbox", checked, onchange: () => this.#showEffects() });
    this.#picture = h("input", { type: "file", accept: "image/*,video/mp4,video/quicktime,video/webm" });
    const answer = (key, policy, violates, action, ...more) => {
      const [text, kind] = violates ? [violationText(policy, action), action] : [answerName({ policy, violates }), "clear"];
      const act = async () => {
        const store = this.#answer(policy, violates);
        const reversed = policy === preview.policy ? this.#option(violates).reverses : labelUnder(preview, policy);
        // The meme may leave the page while the question is open.
        if (!reversed || ((await mayReverse(reversed)) && this.buttons.isConnected)) onanswer(store);
      };
      return { policy, violates, element: button(key, capitalised(text), kind, act, ...more) };
    };
    this.#answers = [true, false].map((violates) => answer(violates ? "h" : "n", preview.policy, violates, action, " ", h("small")));
    this.#others = [];
    for (const policy of enabledPolicies()) {
      if (policy.name !== preview.policy) this.#others.push(answer(policy.key, policy.name, true, policy.action));
      else if (policy.key) this.#answers[0].element.dataset.key += ` ${policy.key}`;
    }

    const scopes = new Set(preview.options.map((option) => option.scope));
    const scopeText = this.#decidesAppeal ? "Clear the whole meme, not only this post" : "Settle this post only";
    this.facts = [
      preview.id && h("p", { class: "faint" }, "Post ", postName(preview)),
      ownReports(preview),
      labelStatus(preview, { blind }),
      preview.same_moderator && h("p", { class: "notice" }, "It contests your label, so another moderator must decide it."),
      otherReports(preview),
    ];
    this.choices = scopes.size > 0 && [
      h("label", {}, h("span", {}, "Reason, if any", hint("r")), this.#reason),
      scopes.size > 1 && h("label", { class: "check" }, this.#scope, h("span", {}, scopeText, hint(key))),
      wantsPicture && h("label", {}, "The picture, if you have it, so that the label can train", this.#picture),
    ];
    const group = { class: "verdicts", tabindex: -1, role: "group", "aria-label": "Your verdict" };
    const skip = onskip && button("s", "Skip", "skip", onskip);
    this.buttons = h("div", group, scopes.size > 0 && this.#answers.map(({ element }) => element), skip);
    this.otherPolicies = scopes.size > 0 && this.#others.map(({ element }) => element);
    this.#showEffects();
    this.pause();
  }

  /** Ignores answers for a moment, as when the meme has only just come into view. */
  pause() {
    this.#pause.start();
  }

  get #decidesAppeal() {
    return this.#preview.options.some((option) => option.answers_appeal);
  }

  get #usualScope() {
    return this.#decidesAppeal ? "post" : "meme";
  }

  #option(violates) {
    const wanted = (option) => option.violates === violates && (option.scope !== this.#usualScope) === this.#scope.checked;
    return this.#preview.options.find(wanted);
  }

  #showEffects() {
    for (const { violates, element } of this.#answers) {
      const option = this.#option(violates);
      element.disabled = !option;
      const warning = option?.outranked ? "; would be outranked here" : "";
      fill(element.lastChild, option ? this.#effectOf(option) + warning : "cannot clear a meme");
    }
    for (const { policy, element } of this.#others) {
      element.disabled = !this.#option(true) || Boolean(labelUnder(this.#preview, policy)?.violates);
    }
  }

  #effectOf({ violates, scope, blocks, frees, holds }) {
    const { posts, policy, decisions } = this.#preview;
    const reach = scope === "post" ? "this post only" : "the whole meme";
    if (violates && this.#action === "escalate") return `${reach}: only tells the platform`;
    // How many posts would change gives away what the model decided.
    if (this.#blind || !posts) return scope === "post" || !posts ? reach : `${reach}: ${plural(posts, "post")}`;
    const held = !violates && stillHeld(decisions, policy)?.toLowerCase();
    const counts = Object.entries({ blocks, frees, holds: held ? 0 : holds }).filter(([, number]) => number > 0);
    const changes = [...counts.map(([verb, number]) => `${verb} ${plural(number, "post")}`), held && `${held} it`];
    return `${reach}: ${changes.filter(Boolean).join(", ") || "changes no post"}`;
  }

  /** Reads the choices now, and returns a function that stores the label. */
  #answer(policy, violates) {
    const { scope, clear_meme } = this.#option(violates);
    const [file] = this.#picture.files;
    const fields = {
      ...this.#subject,
      who: preferences.who,
      policy,
      violates,
      scope,
      clear_meme,
      reason: this.#reason.value.trim() || null,
      seen_until: this.#preview.as_of,
      idempotency_key: `${this.#id}-${policy}-${violates}-${scope}`,
    };
    return async () => store({ ...fields, ...(file && { image: await dataUrl(file) }) });
  }
}

/** Returns a button's words, such as "violence: remove". The action goes without saying where it can only be that. */
export function violationText(policy, action) {
  const name = answerName({ policy, violates: true });
  return action === "remove" && isHateAlone(enabledNames(policy)) ? name : `${name}: ${action}`;
}

/** Sends a label until the service says whether it is stored. The idempotency key makes retries safe. */
async function store(fields) {
  const name = `Your label "${answerName(fields)}"`;
  for (let tries = 0; ; tries++) {
    try {
      const receipt = await post("v1/labels", fields, AbortSignal.timeout(REPLY_MS));
      if (tries) showError();
      return receipt;
    } catch (failure) {
      if (!failure.retryable) throw new Error(`${name} was not stored. ${failure.message}`);
      if (tries) showError(`${name} is not confirmed yet. This page keeps sending it, and it is stored only once. ${failure.reason}`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS[tries] ?? RETRY_MS.at(-1)));
    }
  }
}

function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });
}
