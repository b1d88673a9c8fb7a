// One raid: its figures and its grid, with the controls that settle it and that undo that.

import { mayReverse } from "./actions.js";
import { AnswerPause } from "./answer_pause.js";
import { get } from "./api.js";
import { attempt } from "./dialogs.js";
import { answerName, capitalised, count, fill, h, labelBadge, plural } from "./dom.js";
import { enabledPolicies, isHateAlone, policyNamed } from "./known_policies.js";
import { violationText } from "./label_control.js";
import { credit } from "./label_status.js";
import { preferences } from "./preferences.js";
import { settledHere, settleRaid, undoRaid } from "./raid_actions.js";
import { raidFigures } from "./raid_figures.js";
import { RaidGrid } from "./raid_grid.js";
import { foldedRule } from "./rules.js";

const keyed = (text, key) => h("span", {}, text, key && [" ", h("kbd", {}, key.toUpperCase())]);
const postsOf = (members) => members.reduce((sum, member) => sum + member.posts, 0);

export class RaidView {
  #raid;
  #policy;
  #busy = false;
  #grid = new RaidGrid(() => this.#showTicks(), () => this.#change(() => null));
  #figures = h("div", { class: "card stack tight" });
  #rule = h("div", { class: "stack tight" });
  #reason = h("input", { "data-key": "r", maxlength: 2000, autocomplete: "off" });
  #choices = h("div", { class: "card stack" });
  #news = h("p", { class: "notice row spread" });
  #ticks = h("p", { class: "faint" });
  #tickAll = h("button", { "data-key": "a", onclick: () => this.#grid.toggleAll() });
  #outcome = h("div", { class: "stack tight", role: "status" });
  #buttons = h("div", { class: "verdicts", tabindex: -1, role: "group", "aria-label": "Your verdict on the raid" });
  #pause = new AnswerPause(() => [this.#buttons]);

  constructor(raid) {
    const reveal = h("button", { "data-key": "v", "aria-pressed": "false" }, keyed("Show pictures", "v"));
    reveal.addEventListener("click", () => {
      const isShown = reveal.getAttribute("aria-pressed") === "false";
      reveal.setAttribute("aria-pressed", isShown);
      this.#grid.reveal(isShown);
    });
    const tools = h("div", { class: "row spread" }, this.#ticks, h("div", { class: "row" }, this.#tickAll, reveal));
    // The answers come before the grid for a keyboard and a screen reader, and are drawn below it.
    const answers = h("div", { class: "answers stack tight" }, this.#outcome, this.#buttons);
    const memes = h("div", { class: "memes" }, answers, this.#news, tools, this.#grid.element);
    this.element = h("div", { class: "raid columns" }, h("div", { class: "stack" }, this.#figures, this.#choices), memes);
    this.#show(raid);
  }

  focus() {
    this.#buttons.focus({ preventScroll: true });
  }

  move(event) {
    this.#grid.move(event);
  }

  withdraw(memes) {
    this.#grid.withdraw(memes);
    this.#showTicks();
  }

  /** Says how the raid has changed. Its grid changes only when asked, so nothing is labelled that was not seen. */
  follow(openRaids) {
    if (this.#busy || this.#raid.state !== "open") return;
    const now = openRaids.find(({ raid }) => raid === this.#raid.raid);
    const news = !now ? "This raid is no longer open." : now.posts > this.#raid.posts && `It has grown by ${plural(now.posts - this.#raid.posts, "post")}.`;
    if (!news) return fill(this.#news);
    if (!this.#news.firstChild) fill(this.#news, h("span"), h("button", { "data-key": "l", onclick: () => this.#change(() => null) }, keyed("Load it again", "l")));
    fill(this.#news.firstChild, news);
  }

  get #maySettle() {
    return this.#raid.state !== "settled" && Boolean(preferences.who);
  }

  /** A raid that is settled under one policy may still be open under another. */
  #askAbout(wanted) {
    const policies = enabledPolicies();
    this.#policy = policies.find(({ name }) => name === wanted) ?? policies[0] ?? policyNamed(wanted);
    fill(this.#choices, policies.length > 1 && this.#policyChoice(policies), this.#rule, h("label", {}, keyed("Reason, if any", "r"), this.#reason));
  }

  #policyChoice(policies) {
    const option = (policy) => {
      const onchange = () => {
        this.#policy = policy;
        this.#showAnswers();
      };
      const radio = h("input", { type: "radio", name: "raid-policy", checked: policy === this.#policy, "data-key": policy.key, onchange });
      return h("label", { class: "check" }, radio, keyed(policy.name, policy.key));
    };
    return h("fieldset", { class: "row" }, h("legend", {}, "Settle it under"), policies.map(option));
  }

  #show(raid) {
    if (raid.policy !== this.#raid?.policy) this.#askAbout(raid.policy);
    this.#raid = raid;
    fill(this.#news);
    fill(this.#figures, raidFigures(raid));
    fill(this.#outcome, outcome(raid));
    this.#grid.show(raid, this.#maySettle);
    this.#choices.hidden = this.#tickAll.hidden = this.#tickAll.disabled = !this.#maySettle;
    this.#showAnswers();
  }

  #showAnswers() {
    const { name, rule, action } = this.#policy;
    const button = (key, text, kind, work, ...more) =>
      h("button", { "data-key": key, class: kind, onclick: () => this.#pause.press(() => this.#change(work)) }, keyed(capitalised(text), key), more);
    const answer = (key, text, kind, violates) => button(key, text, kind, () => this.#settle(violates), " ", h("small"));
    const answers = this.#maySettle && [
      answer("h", violationText(name, action), action, true),
      answer("n", answerName({ policy: name, violates: false }), "clear", false),
    ];
    const mayUndo = preferences.who && (this.#raid.state === "settled" || settledHere.has(this.#raid.raid));
    const leave = !this.#maySettle && h("button", { class: "primary", onclick: () => location.assign("#review") }, keyed("Back to the queue", "b"));
    fill(this.#rule, h("h2", {}, isHateAlone([name]) && enabledPolicies().length < 2 ? "The rule" : `The rule for ${name}`), foldedRule(rule));
    fill(this.#buttons, answers, mayUndo && button("u", "Undo", "skip", () => this.#undo()), leave);
    this.#showTicks();
    this.#pause.start();
  }

  #showTicks() {
    const [ticked, unticked] = this.#grid.split(true);
    const memes = plural(ticked.length + unticked.length, "meme");
    const hasOutliers = unticked.some((member) => member.is_outlier);
    fill(
      this.#ticks,
      this.#maySettle ? `${count(ticked.length)} of ${memes} ticked.` : `${memes}.`,
      this.#maySettle && hasOutliers && " An outlier's words may say something else.",
      this.#maySettle && this.#grid.split(false)[0].length < ticked.length && " A meme that differs is cleared only if you tick it yourself.",
      this.#raid.not_shown > 0 && ` ${count(this.#raid.not_shown)} more cannot be shown, and will get no label.`,
    );
    fill(this.#tickAll, keyed(unticked.length ? "Tick all" : "Untick all", "a"));
    for (const effect of this.#buttons.querySelectorAll("small")) {
      const [labelled, left] = this.#grid.split(effect.parentNode.dataset.key === "h");
      effect.parentNode.disabled = !labelled.length;
      fill(effect, `labels ${plural(postsOf(labelled), "post")}`, left.length > 0 && `, leaves out ${count(postsOf(left))}`);
    }
  }

  #settle(violates) {
    const left_out = this.#grid.split(violates)[1].map(({ meme }) => meme);
    const reason = this.#reason.value.trim() || null;
    return settleRaid(this.#raid.raid, { violates, policy: this.#policy.name, left_out, reason, seen_until: this.#raid.as_of });
  }

  async #undo() {
    const { raid, members } = this.#raid;
    const label = !settledHere.has(raid) && members.find((member) => member.label)?.label;
    if (await mayReverse(label, "Undo it")) await undoRaid(raid);
  }

  /** Runs one change at a time, and loads the raid again even if it failed: a lost reply may hide a success. */
  async #change(work) {
    if (this.#busy) return;
    this.element.setAttribute("aria-busy", (this.#busy = true));
    await attempt(work);
    await attempt(async () => this.#show(await get(`v1/raids/${this.#raid.raid}`)), { keepError: true });
    if (document.activeElement === document.body) this.focus();
    this.element.setAttribute("aria-busy", (this.#busy = false));
  }
}

/** Returns sentences about a raid's state, or nothing if it simply waits for this moderator. */
function outcome({ raid, policy, state, members }) {
  const alike = Map.groupBy(members.filter(({ label }) => label), ({ label }) => JSON.stringify([label.violates, label.who]));
  const line = (some) => [` ${plural(postsOf(some), "post")} labelled `, labelBadge(some[0].label), " ", credit(some[0].label), "."];
  const left = postsOf(members.filter(({ label }) => !label));
  return [
    state === "settled" && h("p", {}, h("strong", {}, "Settled."), [...alike.values()].map(line), left > 0 && ` ${plural(left, "post")} left out.`),
    state === "open" && settledHere.has(raid) && h("p", {}, settledHere.get(raid), " ", h("strong", {}, `It still needs an answer for ${policy}.`)),
    state === "lapsed" && h("p", {}, "Its review task has expired, or its picture is in quarantine."),
    !preferences.who && h("p", {}, "To change its labels, give your name in Review first."),
  ];
}
