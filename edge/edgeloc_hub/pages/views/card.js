// A model's card: what to expect of it, and where it is weak.

import { hasMap, hasPoint, isHere, length, placeName, pointOf, showFloor } from "../core/site.js";
import { counted, number, percent, sentence } from "../core/words.js";
import { drawnRoom, pointsHere, zonesLayer } from "../map/layers.js";
import { createMap } from "../map/map.js";
import { centreOf } from "../map/sheet.js";
import { floorPicker, floorSheet, legend, stage } from "../map/stage.js";
import { button } from "../ui/controls.js";
import { h, when } from "../ui/dom.js";
import { bar, card, notice, row, stat } from "../ui/parts.js";

const MOST_ROOMS = 8;
const GOOD_SHARE = 0.9;

/** An older model's card lacks some of these keys. */
export function modelCard(model, survey) {
  const { expected = {}, advice = [], scans, anchors } = model.card;
  const { weak_spots: spots = [], confused = [], by_room: rooms = [] } = expected;
  const likely = (range, show) => range && `likely ${show(range[0])} to ${show(range[1])}`;
  const source = expected.held_out === "places" ? "at places" : "from blocks of time";
  const roomBar = (room) =>
    bar(
      placeName(room),
      room.right,
      `${percent(room.right)} of ${room.scans}`,
      room.right < GOOD_SHARE ? "warn" : "good",
    );
  const weaknesses = () => [
    when(hasMap, () => h("div.card.framed", weakMap(spots, confused, survey))),
    h(
      "div.columns",
      card(
        "Weak spots and confused rooms",
        spots.length + confused.length
          ? h("ul.list", spots.map(spotRow), confused.map(confusionRow))
          : h("p.muted", expected.weak_spots ? "Training found none." : "This model's card lists none."),
      ),
      rooms.length > 0 &&
        card(
          rooms.length > MOST_ROOMS ? "The hardest rooms" : "Right by room",
          h("ul.bars", rooms.slice(0, MOST_ROOMS).map(roomBar)),
        ),
    ),
  ];
  const basis = expected.scans
    ? `Measured on ${counted(expected.scans, "scan")} ${source} that training held out. Other days and devices may do worse.`
    : "The survey was too small to measure this model's accuracy.";
  return [
    anchors?.estimated &&
      notice("info", "These figures are estimates from where the receivers are. No surveyed scans have tested them yet."),
    h(
      "div.stats",
      expected.mean_error != null && [
        stat(anchors?.estimated ? "Estimated mean error" : "Mean error", length(expected.mean_error), likely(expected.mean_error_range, number)),
        stat("9 in 10 within", length(expected.p90_error)),
      ],
      expected.labels_right != null &&
        stat(
          "Right floor and room",
          percent(expected.labels_right),
          likely(expected.labels_right_range, percent),
        ),
      anchors
        ? stat("Anchors", number(anchors.count), scans > 0 && `and ${counted(scans, "taught scan")}`)
        : stat("Access points", number(model.access_points), scans && `in ${counted(scans, "scan")}`),
    ),
    !anchors?.estimated && h("small", basis),
    anchors?.learning && h("small", sentence(anchors.learning.reason)),
    !anchors?.estimated && [advice.map((text) => notice("info", text)), weaknesses()],
  ];
}

const showButton = (place) =>
  when(hasMap, () =>
    button(
      "Show",
      () => {
        showFloor(place);
        document.querySelector(".framed")?.scrollIntoView({ block: "center" });
      },
      { look: "small" },
    ),
  );

function spotRow(spot, index) {
  const error = spot.mean_error == null ? "" : `, mean error ${length(spot.mean_error)}`;
  return row(
    `${index + 1}. ${placeName(spot)}`,
    `${spot.missed} of ${counted(spot.scans, "scan")} missed${error}`,
    showButton(spot),
  );
}

const confusionRow = ({ zone, taken_for: other, share }) =>
  row(placeName(zone), `Taken for ${placeName(other)} in ${percent(share)} of its scans`, showButton(zone));

function weakMap(spots, confused, survey) {
  const middleOf = (place) => {
    if (!isHere(place)) return null;
    const points =
      drawnRoom(place.room)?.polygon ??
      pointsHere(survey()?.places.filter(({ room }) => room === place.room));
    return points.length ? centreOf(points) : null;
  };
  const surveyed = (pen) => pen.dots(pointsHere(survey()?.places), 2.5, { colour: "good", fill: 0.6 });
  const weaknesses = (pen) => {
    for (const { zone, taken_for: other, share } of confused) {
      const [from, to] = [middleOf(zone), middleOf(other)];
      if (!from) continue;
      pen.path(drawnRoom(zone.room)?.polygon ?? [], { closed: true, colour: "warn", fill: 0.16 });
      if (to) pen.path([from, to], { colour: "warn", stroke: 1, width: 2.5, dash: [6, 6] });
      pen.label(from, `${percent(share)} as ${other.room ?? placeName(other)}`, { colour: "warn" });
    }
    spots.forEach((spot, index) => {
      const centre = hasPoint(spot) && isHere(spot) ? pointOf(spot) : middleOf(spot);
      if (!centre) return;
      pen.circles([centre], (spot.radius ?? 0) * pen.pixelsALength, {
        colour: "bad",
        fill: 0.14,
        stroke: 0.8,
        dash: [4, 4],
      });
      pen.pin(centre, 10, "bad", String(index + 1));
    });
  };
  const map = createMap({
    label: "Map of weak spots",
    sheet: floorSheet(() => [...(survey()?.places ?? []), ...spots]),
    layers: [surveyed, zonesLayer(), weaknesses],
  });
  return stage(
    [map, legend(["good", "Surveyed"], ["bad", "Weak spot"], ["warn", "Confused room"])],
    floorPicker(),
  );
}
