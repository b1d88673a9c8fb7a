// Says what gave a post its decision.

import { h } from "./dom.js";

const DECIDERS = { model: "the model", label: "a person's label", list: "a hash list", quarantine: "a quarantine", judge: "the judge" };

/** Returns the words that follow a decision, such as "by the model". */
export function decider({ decision, decided_by, hash_list }) {
  if (decided_by === "match") return `as a ${decision === "review" ? "likely " : ""}copy of a labelled meme`;
  if (hash_list) return ["by the hash list ", h("strong", {}, hash_list)];
  return `by ${DECIDERS[decided_by] ?? decided_by}`;
}
