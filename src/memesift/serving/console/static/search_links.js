// Links to searches on the Find page.

import { h } from "./dom.js";

export const searchAddress = (fields) => `#find/${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

export const senderLink = (sender) => h("a", { href: searchAddress({ sender }), class: "sender" }, h("bdi", {}, sender));
