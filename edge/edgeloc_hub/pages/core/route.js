// The page's address is its fragment, such as #/live?device=cart-3.

import { signal } from "./signals.js";

function parse() {
  const [, page = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = signal(parse());
addEventListener("hashchange", () => route.set(parse()));

export const link = (page, query) => `#/${page}${query ? `?${new URLSearchParams(query)}` : ""}`;

export function go(page, query) {
  location.hash = link(page, query);
}
