// The layer of devices. A marker is {id, name, fix, isStale, trail}, where a stale one is no longer there.

import { currentFloor, hasPoint, pointOf, sameFloor } from "../core/site.js";
import { drawnRoom } from "./layers.js";
import { colourOf, hashOf } from "./pen.js";
import { between, centreOf } from "./sheet.js";

const GLIDE_MILLISECONDS = 900;
/** With more devices in sight, radii, trails and names would hide the plan. Zooming in shows them. */
const CROWD = 40;

const calm = matchMedia("(prefers-reduced-motion: reduce)");

export function markersLayer(markers, selected) {
  let glides = new Map();
  return (pen) => {
    const [time, floor, before] = [performance.now(), currentFloor(), glides];
    const shown = [];
    glides = new Map();
    for (const marker of markers()) {
      const goal = sameFloor(marker.fix, floor) && positionOf(marker);
      if (!goal) continue;
      const glide = glideTo(goal, before.get(marker.id), time);
      glides.set(marker.id, glide);
      if (!pen.shows(glide.point)) continue;
      pen.isMoving ||= time < glide.end;
      glide.colour ??= colourOf(marker.id);
      shown.push({ marker, point: glide.point, colour: marker.isStale ? "muted" : glide.colour });
    }
    const chosen = shown.filter(({ marker }) => marker.id === selected());
    const isCrowded = shown.length > CROWD;
    const detailed = isCrowded ? chosen : shown;
    for (const one of detailed) drawSurroundings(pen, one, floor, chosen.includes(one));
    for (const { marker, point, colour } of shown) {
      if (isCrowded) pen.circles([point], 4, { colour, fill: marker.isStale ? 0.4 : 1 });
      else pen.pin(point, 6, colour);
      if (marker.isStale && !isCrowded) pen.circles([point], 3.5, { colour: "surface", fill: 1 });
      pen.target(point, { device: marker.id });
    }
    for (const { marker, point, colour } of chosen) {
      pen.pin(point, 8, colour);
      pen.label(point, marker.name, { colour: "surface", ground: "ink", gap: 24, isNeeded: true });
    }
    for (const { marker, point } of detailed) {
      if (marker.id !== selected())
        pen.label(point, marker.name, { colour: marker.isStale ? "muted" : "ink" });
    }
  };
}

/** A fix with a room and no point is put in the drawn room, at a spot that its device always gets. */
export function positionOf({ id, fix }) {
  if (hasPoint(fix)) return pointOf(fix);
  const corners = drawnRoom(fix.room)?.polygon;
  if (!corners) return null;
  const hash = hashOf(id);
  return between(centreOf(corners), corners[hash % corners.length], 0.25 + (hash % 7) / 20);
}

function glideTo(goal, glide, time) {
  if (!glide || calm.matches) return { from: goal, goal, point: goal, end: 0 };
  if (goal[0] !== glide.goal[0] || goal[1] !== glide.goal[1]) {
    Object.assign(glide, { from: glide.point, goal, end: time + GLIDE_MILLISECONDS });
  }
  const left = Math.max(glide.end - time, 0) / GLIDE_MILLISECONDS;
  glide.point = between(glide.from, goal, 1 - left * left);
  return glide;
}

function drawSurroundings(pen, { marker, point, colour }, floor, isChosen) {
  if (marker.isStale && !isChosen) return;
  if (marker.fix.radius) {
    const style = { colour, fill: isChosen ? 0.18 : 0.1, stroke: isChosen ? 0.8 : 0.3 };
    pen.circles([point], marker.fix.radius * pen.pixelsALength, style);
  }
  const earlier = marker.trail.slice(0, -1);
  const start = earlier.findLastIndex((fix) => !hasPoint(fix) || !sameFloor(fix, floor)) + 1;
  const trail = [...earlier.slice(start).map(pointOf), point];
  for (let index = 1; index < trail.length; index++) {
    const stroke = (0.08 + (0.6 * index) / trail.length) * (isChosen ? 1.3 : 1);
    pen.path(trail.slice(index - 1, index + 1), { colour, stroke, width: isChosen ? 3 : 2 });
  }
}
