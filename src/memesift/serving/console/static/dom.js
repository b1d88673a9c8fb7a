// Builds elements. A string child becomes a text node, so a meme's words can never become markup.

export const HATE = "hate";

export const byId = (id) => document.getElementById(id);

export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function table(name, heads, rows) {
  const head = h("thead", {}, h("tr", {}, heads.map((text) => h("th", { scope: "col" }, text))));
  // On a phone a row becomes a list, in which each cell shows its own heading.
  const cell = (content, column) => h("td", { "data-head": heads[column] }, h("div", {}, content));
  const body = h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map(cell))));
  return h("div", { class: "scrolls", tabindex: 0, role: "region", "aria-label": name }, h("table", {}, head, body));
}

export const badge = (text, kind = text) => h("span", { class: `badge ${kind}` }, text);
export const answerName = ({ policy, violates }) => `${violates ? "" : "not "}${policy === HATE ? "hateful" : policy}`;
export const labelBadge = (label) =>
  badge(answerName(label), `named ${!label.violates ? "allow" : label.action === "remove" ? "block" : "review"}`);
export const card = (title, ...content) => h("div", { class: "card stack" }, h("h2", {}, title), content);
/** Renders the text between backticks as code, since the service's sentences may hold commands. */
export const withCode = (text) => text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));
export const command = (text) => h("code", {}, `memesift ${text}`);
const quoted = (text) => h("p", { class: "words", dir: "auto" }, text);
export const titled = (title, text) => h("div", {}, h("p", { class: "faint" }, title), quoted(text));

/** Returns elements for a meme's text as it was sent, the text read in its picture, and its caption. */
export function words({ text, reading, caption }) {
  const none = reading === null ? "No text was sent." : "No words were read in the picture.";
  return [
    text.trim() && quoted(text),
    reading && titled("Read in the picture", reading),
    !text.trim() && !reading && h("p", { class: "faint" }, none),
    caption.trim() && titled("Caption", caption),
  ];
}

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });
export const languageName = (code) => LANGUAGES.of(code);

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);
export const count = (number) => Math.round(number).toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
