// Says where a plan lies on the site: by a known distance, or by points whose coordinates are known.

import { patch, path, put } from "../core/api.js";
import { plans, status } from "../core/hub.js";
import { resource } from "../core/resource.js";
import { go, link, route } from "../core/route.js";
import { computed, signal } from "../core/signals.js";
import { floorName, length, showFloor, unit } from "../core/site.js";
import { drawPins, pointsHere } from "../map/layers.js";
import { createMap } from "../map/map.js";
import { pixelSheet, planSheet } from "../map/sheet.js";
import { floorSheet, stage, tappingSplit } from "../map/stage.js";
import {
  field,
  form,
  iconButton,
  linkButton,
  numberInput,
  segments,
  select,
  submitButton,
} from "../ui/controls.js";
import { each, h, keyed, when } from "../ui/dom.js";
import { badge, empty, heading, notice, page } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

const WAYS = [
  ["distance", "By a distance"],
  ["points", "By known points"],
];
const MIRRORING = [
  ["", "Decide from three points or more"],
  ["false", "No"],
  ["true", "Yes"],
];
const UNITS = [
  ["m", "metres"],
  ["ft", "feet"],
];
const SHEETS = [
  ["plan", "Plan"],
  ["survey", "Surveyed points"],
];
/** As a share of the plan's diagonal. Careful taps miss by less, even on a phone. */
const MOST_MISFIT = 0.03;

export function isPoorFit(plan) {
  const diagonal = Math.hypot(plan.width, plan.height) * planSheet(plan, status().degrees).unitLength;
  return plan.misfit > MOST_MISFIT * diagonal;
}

export const misfitText = (plan) => `The worst pin is off by ${length(plan.misfit)}.`;

export function placingPage() {
  const plan = computed(() => plans().find((one) => one.id === route().query.plan));
  const gone = () =>
    page(
      "Place the plan",
      null,
      empty(
        "plans",
        "That plan is gone",
        "It was replaced or deleted.",
        linkButton("Floor plans", link("plans")),
      ),
    );
  return keyed(
    () => plan()?.id,
    (id) => (id ? placing(plan) : gone()),
  );
}

function placing(plan) {
  showFloor(plan());
  const survey = resource("survey");
  const surveyed = computed(() => pointsHere(survey()?.places));
  const way = signal(status().has_coordinates ? "points" : "distance");
  /** Each is {id, pixel, point}. A point's coordinates are text, as typed. */
  const marks = signal([]);
  const sheet = pixelSheet(plan());
  let made = 0;

  const overlay = (pen) => {
    if (!plan().transform) return;
    pen.dots(surveyed().map(planSheet(plan(), status().degrees).fromSite), 3, {
      colour: "good",
      fill: 0.85,
    });
  };
  const pins = (pen) => {
    const pixels = marks().map((mark) => mark.pixel);
    if (way() === "distance") pen.path(pixels.slice(0, 2), { colour: "accent", stroke: 1, width: 2.5 });
    drawPins(pen, pixels);
  };
  const planMap = () =>
    createMap({
      label: "The plan",
      sheet: () => sheet,
      layers: [overlay, pins],
      onTap(pixel, target) {
        if (target?.isHit) return;
        const kept = way() === "distance" ? marks().slice(0, 2) : marks();
        marks.set([...kept, { id: made++, pixel, point: ["", ""] }]);
      },
      onDrag: (target) => target && ((pixel) => change(marks, marks()[target.index].id, { pixel })),
    });
  const save = async (placement) => {
    const placed = await put(path`plans/${plan().id}/placement`, placement);
    plans.set(plans().map((one) => (one.id === placed.id ? placed : one)));
  };
  const choose = (next) => {
    way.set(next);
    marks.set([]);
  };
  // A phone has room for one map at a time.
  const shown = signal("plan");
  const hasTwoMaps = () => way() === "points" && surveyed().length > 0;
  return tappingSplit(
    () => true,
    stage(
      when(
        () => hasTwoMaps() && shown() === "survey",
        () => surveyMap(marks, survey, surveyed),
        planMap,
      ),
      badge(floorName(plan())),
      when(hasTwoMaps, () => h("div.phone-only", segments("Map", shown, shown.set, SHEETS))),
    ),
    h("header", heading("Place the plan")),
    !status().degrees && segments("How to place it", way, choose, WAYS),
    when(
      () => way() === "distance",
      () => byDistance(marks, save),
      () => byPoints(plan, marks, survey, surveyed, save),
    ),
  );
}

const change = (marks, id, changes) =>
  marks.set(marks().map((mark) => (mark.id === id ? { ...mark, ...changes } : mark)));

function byDistance(marks, save) {
  const chosenUnit = signal(UNITS[0][0]);
  const send = async ({ distance }) => {
    const [start, end, origin] = marks().map((mark) => mark.pixel);
    if (!unit()) await patch("settings", { unit: chosenUnit() });
    await save({ by: "distance", start, end, origin, distance: Number(distance) });
    toast("The plan is placed.");
    go("plans");
  };
  const step = () =>
    [
      "Tap one end of something whose length you know, such as a long wall.",
      "Now tap its other end.",
      "Drag the pins to adjust them. To line several floors up, tap a third point that they share, such as a stairwell's corner.",
    ][marks().length] ?? "Pin 3 is where x and y are 0. Use the same spot on every floor.";
  return form(
    send,
    status().has_coordinates &&
      notice(
        "warn",
        "The site has coordinates already. Known points will line the plan up with them, and a distance may not.",
      ),
    h("p", { role: "status" }, step),
    h(
      "div.inline",
      field(
        `Distance from 1 to 2${unit() ? `, in ${unit()}` : ""}`,
        numberInput({ name: "distance", min: 0 }),
      ),
      !unit() &&
        field(
          "Unit",
          select(chosenUnit, chosenUnit.set, () => UNITS),
        ),
    ),
    h(
      "div.thumb",
      submitButton("Place the plan", { look: "primary large", disabled: () => marks().length < 2 }),
    ),
  );
}

const isComplete = (mark) => mark.point.every((text) => text !== "");

const surveyMap = (marks, survey, surveyed) =>
  createMap({
    label: "The surveyed points",
    sheet: floorSheet(() => survey()?.places, { bare: true }),
    layers: [
      (pen) => {
        pen.dots(surveyed(), 2.5, { colour: "good", fill: 0.85 });
        for (const point of surveyed()) pen.target(point, { point });
        marks().forEach(
          (mark, index) =>
            isComplete(mark) && pen.pin(mark.point.map(Number), 10, "accent", String(index + 1)),
        );
      },
    ],
    onTap(point, target) {
      const mark = marks().find((one) => !isComplete(one)) ?? marks().at(-1);
      if (mark) change(marks, mark.id, { point: (target?.point ?? point).map(String) });
    },
  });

function byPoints(plan, marks, survey, surveyed, save) {
  const mirrored = signal("");
  /** The pins as they were fitted. The result says nothing of any others. */
  const fitted = signal(null);
  const send = async () => {
    const pairs = marks().map(({ pixel, point }) => ({ pixel, point: point.map(Number) }));
    await save({ by: "points", pairs, mirrored: mirrored() ? mirrored() === "true" : null });
    fitted.set(JSON.stringify(marks()));
  };
  const result = () => {
    const misfit = marks().length > 2 ? ` ${misfitText(plan())}` : "";
    const check = surveyed().length ? " Check that the green survey points lie where they should." : "";
    const element = isPoorFit(plan())
      ? notice("warn", `A poor fit.${misfit} Check each pin and its coordinates, and fit it again.`)
      : notice("good", `Placed.${misfit}${check}`, linkButton("Done", link("plans"), { look: "small" }));
    element.role = "status";
    requestAnimationFrame(() => element.scrollIntoView({ block: "nearest" }));
    return element;
  };
  return form(
    send,
    h(
      "p",
      () =>
        `Tap a spot on the plan, then ${surveyed().length ? "tap the same spot among the surveyed points, or " : ""}type its coordinates. Two spots far apart are enough, and three are better.`,
    ),
    when(
      () => surveyed().length,
      () => h("div.inset", surveyMap(marks, survey, surveyed)),
    ),
    each(
      h("ol.pairs"),
      marks,
      (mark) => mark.id,
      (mark) => pairRow(mark, marks),
    ),
    field(
      "Mirrored",
      select(mirrored, mirrored.set, () => MIRRORING),
      "It is mirrored if y runs down the picture when x runs to the right.",
    ),
    () => fitted() === JSON.stringify(marks()) && result(),
    h(
      "div.thumb",
      submitButton("Fit the plan", { look: "primary large", disabled: () => marks().length < 2 }),
    ),
  );
}

function pairRow(mark, marks) {
  const { id } = mark();
  const number = () => String(marks().findIndex((one) => one.id === id) + 1);
  const coordinate = (name, axis) =>
    numberInput({
      placeholder: name,
      "aria-label": () => `${name} of pin ${number()}`,
      value: () => mark().point[axis],
      oninput: (event) => change(marks, id, { point: mark().point.with(axis, event.target.value) }),
    });
  return h(
    "li.inline",
    h("span.number", number),
    (status().degrees ? ["Longitude", "Latitude"] : ["x", "y"]).map(coordinate),
    iconButton(
      "close",
      () => `Remove pin ${number()}`,
      () => marks.set(marks().filter((one) => one.id !== id)),
    ),
  );
}
