// Layers that several pages draw.

import { currentFloor, hasPoint, pointOf, sameFloor, zonesHere } from "../core/site.js";
import { between, boxAround, centreOf } from "./sheet.js";

const CAPTION_INSET = 11;

export const drawnRoom = (name) => zonesHere().find((zone) => zone.kind === "room" && zone.name === name);

/** With `outlined`, rooms get a border even over a plan, which has walls of its own. */
export function zonesLayer({ outlined = false, hidden = () => null } = {}) {
  return (pen, sheet) => {
    for (const zone of zonesHere()) {
      if (!zone.polygon || zone.id === hidden()) continue;
      const [left, top, right, bottom] = boxAround(zone.polygon.map(pen.toScreen));
      const centre = centreOf(zone.polygon);
      if (zone.kind === "zone") {
        pen.path(zone.polygon, {
          closed: true,
          colour: "zone",
          fill: 0.09,
          stroke: 0.8,
          width: 1.5,
          dash: [5, 5],
        });
        // A zone often has the same middle as a room, so its name goes nearer its top.
        const highest = centreOf(
          zone.polygon.filter((corner) => pen.toScreen(corner)[1] - top < CAPTION_INSET),
        );
        const share = Math.min(CAPTION_INSET / ((bottom - top) / 2), 1);
        pen.text(between(highest, centre, share), zone.name, "zone", right - left);
      } else {
        if (outlined)
          pen.path(zone.polygon, { closed: true, colour: "accent", fill: 0.05, stroke: 0.7, width: 1.5 });
        else if (!sheet.image)
          pen.path(zone.polygon, { closed: true, colour: "muted", fill: 0.06, stroke: 0.6 });
        pen.text(centre, zone.name, "muted", right - left);
      }
    }
  };
}

/** Numbered pins, each of which is a target with its `index`. */
export function drawPins(pen, points, colourAt = (_index) => "accent") {
  points.forEach((point, index) => {
    pen.pin(point, 10, colourAt(index), String(index + 1));
    pen.target(point, { index });
  });
}

/** The points of those places that are on the current floor. */
export function pointsHere(places) {
  const here = currentFloor();
  return (places ?? []).filter((one) => hasPoint(one) && sameFloor(one, here)).map(pointOf);
}
