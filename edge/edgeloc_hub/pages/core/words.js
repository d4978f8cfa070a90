// Numbers, times and messages as people read them.

/** @type {[number, string][]} */
const SPANS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
const shortNumbers = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const datesAndTimes = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const byText = new Intl.Collator(undefined, { numeric: true }).compare;
export const number = (value) => (Math.abs(value) < 10 ? shortNumbers : wholeNumbers).format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The first names, and a count of the rest. */
export function firstOf(names, most) {
  const rest = names.length > most ? `, and ${counted(names.length - most, "other")}` : "";
  return names.slice(0, most).join(", ") + rest;
}

/** It never rounds up to a certainty. */
export const percent = (share) => `${Math.min(Math.round(share * 100), share < 1 ? 99 : 100)}%`;

/** The hub's errors start in lower case, and have no full stop. */
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

export function duration(seconds) {
  const whole = Math.max(Math.round(seconds), 0);
  const index = SPANS.findIndex(([span]) => whole >= span);
  if (index < 0) return "0 s";
  const [[span, name], smaller] = SPANS.slice(index);
  const rest = smaller && Math.floor((whole % span) / smaller[0]);
  return `${Math.floor(whole / span)} ${name}${rest ? ` ${rest} ${smaller[1]}` : ""}`;
}

export const ago = (seconds) => `${duration(seconds < 60 ? seconds : seconds - (seconds % 60))} ago`;
export const timeOfDay = (time) => new Date(time * 1000).toLocaleTimeString();
export const dateAndTime = (time) => datesAndTimes.format(time * 1000);

/** Such as 2027-03-09T14:05:00, in this browser's time zone, as a field of dates takes it. */
export function localText(time) {
  const offset = new Date(time * 1000).getTimezoneOffset() * 60;
  return new Date((time - offset) * 1000).toISOString().slice(0, 19);
}

export const localDate = (time) => localText(time).slice(0, 10);
