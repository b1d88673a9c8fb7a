// Settles a raid and undoes that, for the Raids page and for Review.

import { post, send } from "./api.js";
import { answerName, plural } from "./dom.js";
import { checkOpenRaids } from "./open_raids.js";
import { preferences } from "./preferences.js";

/** A sentence about each raid that was settled in this tab and has not been undone in it, by the raid's id. */
export const settledHere = new Map();

export async function settleRaid(raid, fields) {
  const { posts } = await post(`v1/raids/${raid}/labels`, { ...fields, who: preferences.who });
  settledHere.set(raid, `You labelled ${plural(posts, "post")} of raid ${raid} "${answerName(fields)}".`);
  checkOpenRaids();
}

export async function undoRaid(raid) {
  await send(`v1/raids/${raid}/labels?${new URLSearchParams({ who: preferences.who })}`, { method: "DELETE" });
  settledHere.delete(raid);
  checkOpenRaids();
}
