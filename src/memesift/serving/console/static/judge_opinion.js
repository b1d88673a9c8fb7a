// The judge's opinion of a meme. The service gives it only to a moderator who has answered, for their own label.

import { get } from "./api.js";
import { answerName, h } from "./dom.js";
import { whole } from "./shares.js";

/** Resolves to a sentence, or to null if there is no opinion to show. A meme can sway the reason, so it stays text. */
export async function judgeOpinion({ label_id, policy, who }, signal) {
  const opinion = await get(`review/api/labels/${label_id}/judgement`, { who }, signal);
  if (!opinion) return null;
  const violates = opinion.probability >= 0.5;
  const sureness = whole(Math.min(violates ? opinion.probability : 1 - opinion.probability, 0.99));
  const reason = opinion.reason ? [": ", h("q", {}, h("bdi", {}, opinion.reason))] : ".";
  return h("span", {}, "The judge said ", h("strong", {}, `${sureness} ${answerName({ policy, violates })}`), reason);
}
