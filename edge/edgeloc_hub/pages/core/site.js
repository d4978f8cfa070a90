// The site's floors, rooms and units, and the floor that this browser is looking at.

import { plans, status, zones } from "./hub.js";
import { signal, storedSignal } from "./signals.js";
import { number } from "./words.js";

const FIRST_FLOOR = { building: null, floor: 0 };

const chosen = storedSignal("floor", null);
const added = signal([]);

export const floorOf = ({ building, floor }) => ({ building, floor });
export const floorKey = ({ building, floor }) => JSON.stringify([building, floor]);
export const sameFloor = (one, other) => one.building === other.building && one.floor === other.floor;
export const pointOf = ({ x, y }) => [x, y];
export const hasPoint = (place) => place.x !== null;

export function floors() {
  const known = status().floors;
  const all = [...known, ...added().filter((one) => !known.some((other) => sameFloor(one, other)))];
  return all.length ? all : [FIRST_FLOOR];
}

export const currentFloor = () => floors().find((one) => chosen() && sameFloor(one, chosen())) ?? floors()[0];
export const isHere = (place) => sameFloor(place, currentFloor());
export const showFloor = (place) => chosen.set(floorOf(place));

/** The hub learns of the floor with its first scan. Labels are read as the hub reads them. */
export function addFloor(typed) {
  const label = (text) => (/^[+-]?\d+$/.test(text) ? Number(text) : text || null);
  const floor = { building: label(typed.building), floor: label(typed.floor) };
  added.set([...added().filter((one) => !sameFloor(one, floor)), floor]);
  showFloor(floor);
}

export const planOf = (floor) => plans().find((plan) => sameFloor(plan, floor));
export const roomsHere = () =>
  status()
    .rooms.filter(isHere)
    .map((one) => one.room);

/** Whether the floor can be drawn to scale. */
export const hasMap = () => status().has_coordinates || Boolean(planOf(currentFloor())?.transform);

/** A zone with no building, or no floor, is on all of them. */
export function zonesHere() {
  const here = currentFloor();
  return zones().filter((zone) =>
    ["building", "floor"].every((key) => [null, here[key]].includes(zone[key])),
  );
}

export function floorName({ building, floor }) {
  const named = (noun, label) => (typeof label === "number" ? `${noun} ${label}` : label);
  return [named("Building", building), named("Floor", floor)].filter(Boolean).join(" · ") || "The site";
}

export function placeName(place) {
  const spot = place.room ?? (place.x == null ? null : pointName(pointOf(place)));
  const isLabelled = place.building !== null || place.floor !== null;
  const floor = !spot || (isLabelled && floors().length > 1) ? floorName(place) : null;
  return [spot, floor].filter(Boolean).join(" · ");
}

export const pointName = (point) => point.map((value) => value.toFixed(status().degrees ? 6 : 1)).join(", ");
export const unit = () => (status().degrees ? "m" : status().unit);
export const length = (value) => [number(value), unit()].filter(Boolean).join("\u00a0");
