// Shows a share with its interval and its counts.

import { count, h } from "./dom.js";

export const TOO_FEW = "not enough yet";
export const whole = (share) => `${Math.round(100 * share)}%`;

export function share({ value, interval, some, count: all }) {
  if (value === null) return [TOO_FEW, h("p", { class: "faint" }, `${count(all)} so far`)];
  return [h("strong", {}, whole(value)), ` (${interval.map(whole).join(" to ")})`, h("p", { class: "faint" }, `${count(some)} of ${count(all)}`)];
}
