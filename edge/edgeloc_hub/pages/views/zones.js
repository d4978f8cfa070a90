// Drawing rooms, which name the survey's points, and zones, which raise alerts.

import { path, post, put, remove } from "../core/api.js";
import { resource } from "../core/resource.js";
import { link } from "../core/route.js";
import { computed, effect, signal } from "../core/signals.js";
import { currentFloor, floorOf, hasPlacedPlan, roomsHere, zonesHere } from "../core/site.js";
import { counted, duration } from "../core/words.js";
import { pointsHere, zonesLayer } from "../map/layers.js";
import { createMap } from "../map/map.js";
import { floorPicker, floorSheet, stage, tappingSplit } from "../map/stage.js";
import {
  button,
  field,
  form,
  iconButton,
  input,
  linkButton,
  numberInput,
  submitButton,
} from "../ui/controls.js";
import { askToDestroy } from "../ui/dialogs.js";
import { each, h, keyed, when } from "../ui/dom.js";
import { actions, empty, heading, row } from "../ui/parts.js";

const USUAL_DWELL = 10;

export function zonesPage() {
  const survey = resource("survey", ["zones", "survey"], 1);
  const sheet = floorSheet(() => survey()?.places);
  /** The zone in the form, which has no id if it is new. */
  const editing = signal(null);
  const corners = signal([]);
  const edit = (zone) => {
    editing.set(zone);
    corners.set(zone?.polygon ?? []);
  };
  const floor = computed(currentFloor);
  effect(() => floor() && edit(null));
  // A blank sheet gives nothing to draw by.
  const hasMap = () =>
    hasPlacedPlan() || pointsHere(survey()?.places).length > 0 || zonesHere().some((zone) => zone.polygon);
  const isDrawing = () => Boolean(editing()?.polygon);
  const outline = () => (corners().length === 2 ? rectangle(corners(), sheet()) : corners());

  const draft = (pen, shown) => {
    if (!shown.image) pen.dots(pointsHere(survey()?.places), 2.5, { colour: "good", fill: 0.6 });
    if (!isDrawing()) return;
    const colour = editing().kind === "room" ? "accent" : "zone";
    pen.path(outline(), { closed: true, colour, fill: 0.18, stroke: 1, width: 2 });
    corners().forEach((point, index) => {
      pen.pin(point, 6, colour);
      pen.target(point, { index });
    });
    // A tap near another outline's corner lands on it, so that neighbours share their wall.
    const others = zonesHere().filter((zone) => zone.id !== editing().id && zone.kind === editing().kind);
    for (const point of others.flatMap((zone) => zone.polygon ?? [])) pen.target(point, { point });
  };
  const map = () =>
    createMap({
      label: "Map of rooms and zones",
      sheet,
      layers: [zonesLayer({ outlined: true, hidden: () => editing()?.id }), draft],
      onTap: (point, target) =>
        isDrawing() && target?.index === undefined && corners.set([...corners(), target?.point ?? point]),
      onDrag: (target) =>
        target?.index !== undefined && ((point) => corners.set(corners().with(target.index, point))),
    });
  const noMap = () =>
    empty(
      "plans",
      "No plan to draw on",
      "Add a plan to draw outlines. A zone can also be a set of surveyed rooms.",
      linkButton("Add a plan", link("plans")),
    );
  return tappingSplit(
    isDrawing,
    stage(when(hasMap, map, noMap), floorPicker()),
    h("header", heading("Rooms and zones")),
    keyed(editing, (zone) =>
      zone ? zoneForm(zone, corners, outline, () => edit(null)) : zoneList(edit, hasMap),
    ),
  );
}

/** It is upright on the sheet, as the plan's walls are, however the site's axes lie. */
function rectangle(corners, sheet) {
  const [[left, top], [right, bottom]] = corners.map(sheet.fromSite);
  return [corners[0], sheet.toSite([right, top]), corners[1], sheet.toSite([left, bottom])];
}

function zoneList(edit, hasMap) {
  const add = (label, kind, polygon, isPossible) =>
    when(isPossible, () =>
      button(
        label,
        () => edit({ ...currentFloor(), name: "", kind, polygon, rooms: [], dwell: USUAL_DWELL }),
        { icon: "plus" },
      ),
    );
  const note = ({ kind, rooms, dwell }) =>
    kind === "room"
      ? "Room"
      : `Zone${rooms.length ? ` of ${counted(rooms.length, "room")}` : ""} · alerts after ${duration(dwell)}`;
  const drop = ({ id, name }) =>
    askToDestroy(`Delete ${name}?`, "Surveyed scans keep their labels. Receivers lose a room that is deleted.", "Delete", () =>
      remove(path`zones/${id}`),
    );
  const item = (zone) =>
    row(
      () => zone().name,
      () => note(zone()),
      iconButton(
        "edit",
        () => `Edit ${zone().name}`,
        () => edit(zone()),
      ),
      iconButton(
        "delete",
        () => `Delete ${zone().name}`,
        () => drop(zone()),
      ),
    );
  const zonesFirst = () =>
    ["zone", "room"].flatMap((kind) => zonesHere().filter((zone) => zone.kind === kind));
  return [
    h(
      "p.muted",
      "A room names the spots that you survey in it, so draw rooms first. A zone tells you when a device enters or leaves.",
    ),
    actions(
      add("Room", "room", [], hasMap),
      add("Zone", "zone", [], hasMap),
      add("Zone of rooms", "zone", null, () => roomsHere().length),
    ),
    each(h("ul.list", { "aria-label": "Rooms and zones" }), zonesFirst, (zone) => zone.id, item),
  ];
}

function zoneForm(drawn, corners, outline, close) {
  const { id, ...zone } = drawn;
  const rooms = signal(zone.rooms);
  const send = async ({ name, dwell }) => {
    const isRenamedRoom = id && zone.kind === "room" && name !== zone.name;
    const body = {
      ...zone,
      name: isRenamedRoom ? zone.name : name,
      dwell: Number(dwell ?? zone.dwell),
      rooms: rooms(),
      polygon: zone.polygon && outline(),
    };
    await (id ? put(path`zones/${id}`, body) : post("zones", body));
    if (isRenamedRoom) await post("survey/rename", { ...floorOf(zone), room: zone.name, name });
    close();
  };
  const tick = (room) => {
    const onchange = ({ target }) =>
      rooms.set(target.checked ? [...rooms(), room] : rooms().filter((one) => one !== room));
    return h("label.check", input({ type: "checkbox", checked: zone.rooms.includes(room), onchange }), room);
  };
  const shape = zone.polygon
    ? h(
        "div.inline",
        h(
          "p.muted",
          "Tap two opposite corners for a rectangle, or every corner in turn. Drag one to move it.",
        ),
        button("Back", () => corners.set(corners().slice(0, -1)), {
          look: "small",
          icon: "undo",
          "data-repeats": true,
          disabled: () => !corners().length,
        }),
      )
    : h("fieldset", h("legend", "Its rooms"), [...new Set([...roomsHere(), ...zone.rooms])].map(tick));
  const isReady = () => (zone.polygon ? corners().length > 1 : rooms().length > 0);
  return form(
    send,
    shape,
    field(`Name of the ${zone.kind}`, input({ name: "name", value: zone.name, required: true })),
    zone.kind === "zone" &&
      field(
        "Dwell time, in seconds",
        numberInput({ name: "dwell", value: zone.dwell, min: 0 }),
        "A device must be inside, or outside, this long before it counts.",
      ),
    h(
      "div.thumb",
      button("Cancel", close, { look: "large" }),
      submitButton("Save", { look: "primary large", disabled: () => !isReady() }),
    ),
  );
}
