// What a page has fetched from the hub, kept fresh for as long as the page is open.

import { get, pause } from "./api.js";
import { effect, every, listen, onCleanup, signal } from "./signals.js";

const STALE_MILLISECONDS = 1500;

const news = new EventTarget();

/** Has every resource of that topic fetched again. The topics are those of the stream's `changed`. */
export const changed = (topic) => news.dispatchEvent(new Event(topic));

export function onChange(topics, handler) {
  for (const topic of [...topics, "all"]) listen(news, topic, handler);
}

/**
 * Makes `work` run one call at a time, `rest` seconds apart. Calls made meanwhile become a single one.
 * No rest follows a call that gives false, for having had nothing to do.
 */
export function coalesced(work, rest) {
  let isWanted = false;
  let isBusy = false;
  let hasEnded = false;
  onCleanup(() => (hasEnded = true));
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    while (isWanted && !hasEnded) {
      isWanted = false;
      if ((await work()) !== false) await pause(rest);
    }
    isBusy = false;
  };
}

/**
 * A signal of the answer to a GET, undefined until it comes. It has the signal `error`, and `refresh`.
 * `route` may be a function of signals, and may give null for nothing. The answer to an earlier route stands
 * only for a moment, which spares the page a flicker but never lets it pass for the new one's.
 * @type {MakeResource}
 */
export function resource(route, topics = [], rest = 0.2) {
  const value = /** @type {Resource<any>} */ (signal());
  let current, answered, expiry;
  const expireIfStale = () => {
    if (answered !== current) expiry ??= setTimeout(() => take(null, undefined), STALE_MILLISECONDS);
  };
  const take = (asked, answer) => {
    clearTimeout(expiry);
    [answered, expiry] = [asked, null];
    value.set(answer);
    if (answer !== undefined) expireIfStale();
  };
  value.error = signal(null);
  value.refresh = coalesced(async () => {
    const asked = current;
    try {
      take(asked, asked ? await get(asked) : undefined);
      value.error.set(null);
    } catch (error) {
      // What was known is still worth showing while the connection is down, but not once the hub refuses.
      if (error.status || answered !== current) take(null, undefined);
      value.error.set(error.message);
    }
    return Boolean(asked);
  }, rest);
  effect(() => {
    current = typeof route === "function" ? route() : route;
    if (answered) expireIfStale();
    queueMicrotask(value.refresh);
  });
  onChange(topics, value.refresh);
  return value;
}

/** For what changes with no word from the hub. A hidden tab asks nothing. */
export function refreshEvery(seconds, source) {
  every(seconds * 1000, () => document.hidden || source.refresh());
}
