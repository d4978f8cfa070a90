// Builds elements. A string always becomes a text node, so no name can ever be read as markup.

import { computed, effect, onCleanup, scope, signal, untracked } from "../core/signals.js";

const PROPERTIES = new Set(["value", "checked", "selected"]);

/**
 * `h("a.button.primary", {href}, "Text")`. The attributes may be left out.
 * An attribute or a child that is a function follows the signals that it reads.
 * @type {MakeElement}
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  /** @type {any} */
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (typeof value === "function") effect(() => assign(element, name, value()));
    else assign(element, name, value);
  }
  element.append(...nodesOf(children));
  return /** @type {any} */ (element);
}

/**
 * A child that is built anew only when `value` changes, so that focus and typing in it survive.
 * @type {<T>(value: () => T, build: (value: T) => Child) => Child}
 */
export function keyed(value, build) {
  const key = computed(value);
  return () => {
    const current = key();
    return untracked(() => build(current));
  };
}

/** @type {(condition: () => unknown, build: () => Child, otherwise?: () => Child) => Child} */
export const when = (condition, build, otherwise) =>
  keyed(
    () => Boolean(condition()),
    (holds) => (holds ? build() : otherwise?.()),
  );

/**
 * Fills `parent` with an element for each item, which lasts as long as its key. `build` gets a signal.
 * @type {<P extends Element, T>(parent: P, items: () => T[], keyOf: (item: T) => unknown,
 *   build: (item: () => T) => Element) => P}
 */
export function each(parent, items, keyOf, build) {
  const rows = new Map();
  onCleanup(() => rows.forEach((row) => row.end()));
  effect(() => {
    const wanted = new Map(items().map((item) => [keyOf(item), item]));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      row.end();
      row.element.remove();
      rows.delete(key);
    }
    let next = parent.firstChild;
    for (const [key, value] of wanted) {
      if (!rows.has(key)) {
        const item = /** @type {Signal<any>} */ (signal(value));
        const [element, end] = scope(() => build(item));
        rows.set(key, { item, element, end });
      }
      const { item, element } = rows.get(key);
      item.set(value);
      if (element === next) next = element.nextSibling;
      else parent.insertBefore(element, next);
    }
  });
  return parent;
}

/**
 * Calls `handler` whenever the element comes into sight, and returns the element.
 * @type {<E extends Element>(element: E, handler: () => void) => E}
 */
export function onSight(element, handler) {
  const observer = new IntersectionObserver((entries) => entries.some((one) => one.isIntersecting) && handler());
  observer.observe(element);
  onCleanup(() => observer.disconnect());
  return element;
}

function assign(element, name, value) {
  if (PROPERTIES.has(name)) {
    if (element[name] !== value) element[name] = value ?? "";
  } else if (name.startsWith("--")) element.style.setProperty(name, value);
  else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}

function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (typeof child === "function") return [follow(child)];
  if (child == null || child === false) return [];
  return [child instanceof Node ? child : new Text(child)];
}

function follow(build) {
  const [start, end, fragment] = [new Text(), new Text(), new DocumentFragment()];
  fragment.append(start, end);
  effect(() => {
    const content = build();
    while (start.nextSibling && start.nextSibling !== end) start.nextSibling.remove();
    start.data = typeof content === "string" ? content : "";
    if (!start.data) end.before(...nodesOf(content));
  });
  return fragment;
}
