// The phone as a remote control. The visits live in the hub, and this page only starts, steers and shows them.

import { path } from "../core/api.js";
import { devices, findDevice, nameOf } from "../core/devices.js";
import { now } from "../core/hub.js";
import { resource } from "../core/resource.js";
import { link, route } from "../core/route.js";
import { computed, effect, signal, storedSignal } from "../core/signals.js";
import * as site from "../core/site.js";
import { counted } from "../core/words.js";
import { drawPins, pointsHere, zonesLayer } from "../map/layers.js";
import { colourOfSpot, SPOT_COLOURS } from "../map/errors.js";
import { createMap } from "../map/map.js";
import { askForFloor, floorPicker, floorSheet, legend, stage } from "../map/stage.js";
import { button, field, linkButton, select } from "../ui/controls.js";
import { h, keyed, when } from "../ui/dom.js";
import { badge, empty, heading, loaded, notice } from "../ui/parts.js";
import { toastError } from "../ui/toast.js";
import { teachingNotice } from "../views/teaching.js";
import { isInDoubt, isRunning } from "./attending.js";
import { chooser, roomTiles } from "./chooser.js";
import { makeDraft } from "./draft.js";
import { outcome, question } from "./outcome.js";
import { attended, ownVisits, startVisit, withUnsent } from "./taps.js";
import { visitPanel } from "./visit.js";

const CORRECTION_SCANS = 5;

const replaced = (count) =>
  `It replaces ${counted(count, "earlier correction")} that sounded the same, which Survey data can restore.`;
const COVERAGE_REST_SECONDS = 1.5;
/** How far a surveyed point counts as covering: about 3 m, in the site's unit. */
const REACHES = { ft: 10, cm: 300, mm: 3000 };
const USUAL_REACH = 3;

const carried = storedSignal("carried", "");

export const surveyPage = () => keyed(() => route().query, survey);

/**
 * `correct` is a device whose answer was wrong, and `device` one whose visit is to be shown.
 * Neither becomes the one that the surveyor carries. With `test`, the visits go to that acceptance test.
 * @param {Record<string, string>} query
 */
function survey({ correct, device: shown, test }) {
  const isCarried = !correct && (!shown || shown === carried());
  const device = isCarried ? carried : signal(correct ?? shown);
  const coverage = resource(
    path`survey?reach=${REACHES[site.unit()] ?? USUAL_REACH}`,
    ["survey", "zones"],
    COVERAGE_REST_SECONDS,
  );
  const report = test ? resource(path`tests/${test}`, ["survey"], COVERAGE_REST_SECONDS) : null;
  const listed = resource("survey/visits", ["survey"]);
  const visits = computed(() => (listed() ?? []).map(withUnsent));
  // Once made, the choice stands, even while the hub has not heard of that device.
  effect(() => !device() && devices().length === 1 && device.set(devices()[0].device));
  // The stream may tell of a visit before the answer to its request says that it is this browser's.
  const isStarting = signal(false);
  // A paused visit is over, unless it is this tab's own and has only been reloaded.
  const isOpen = (visit) => isRunning(visit) || (visit.paused && attended().includes(visit.id));
  const open = computed(() =>
    isStarting() ? null : visits().find((one) => isOpen(one) && one.device === device()),
  );
  const doubtful = computed(() =>
    visits().find((one) => isInDoubt(one) && (one.device === device() || ownVisits().includes(one.id))),
  );
  const opened = now();
  const latest = computed(() => {
    const visit = visits().find((one) => ownVisits().includes(one.id));
    const isOfUse =
      visit && !isOpen(visit) && !(correct && visit.began < opened) && visit.test === (test ?? null);
    return isOfUse ? { ...visit, ended: visit.ended ?? "closed" } : null;
  });

  const draft = makeDraft(Boolean(correct || test), (mode) => !report || suitsTest(mode, report()));
  const openFloor = computed(() => open() && site.floorOf(open()));
  effect(() => openFloor() && site.showFloor(openFloor()));

  const start = async (labels) => {
    const count = correct && labels.kind === "stay" ? CORRECTION_SCANS : null;
    isStarting.set(true);
    try {
      const teach = Boolean(correct);
      const visit = await startVisit({ device: device(), ...site.currentFloor(), count, test, teach, ...labels });
      site.keepFloor(visit);
      if (!listed().some((one) => one.id === visit.id)) listed.set([visit, ...listed()]);
      draft.clear();
    } catch (error) {
      // A visit that is under way may take the form's place, so the form cannot show this.
      toastError(error);
    } finally {
      isStarting.set(false);
    }
  };
  const controls = () => [
    when(
      () => !open() || !ownVisits().includes(open().id),
      () => devicePicker(correct ? "Correcting" : "I am carrying", device, device.set, visits),
    ),
    keyed(
      () => open()?.id,
      (id) => (id ? visitPanel(open) : keyed(doubtful, (visit) => (visit ? question(visit) : next()))),
    ),
  ];
  const next = () => [
    correct && h("p.muted", "Say where the device really is."),
    keyed(
      () => !draft.points().length && latest(),
      (visit) => visit && outcome(visit),
    ),
    when(
      () => !test && !draft.points().length && latest()?.stored,
      () => teachingNotice((hasLearned, overruled) => (hasLearned || correct) && learned(correct && overruled)),
    ),
    chooser(draft, device, start, Boolean(test)),
    report && h("small", () => report()?.result.summary),
  ];
  const learned = (overruled) =>
    notice(
      "good",
      `The model has learned it.${overruled ? ` ${replaced(overruled)}` : ""}`,
      linkButton("See it live", link("live", { device: device() }), { look: "small" }),
    );
  const noDevice = () =>
    empty(
      "connect",
      "No device to carry",
      "A browser cannot scan, so this page steers a device that can.",
      linkButton("Connect a device", link("connect"), { look: "primary" }),
    );
  const map = () => coverageMap(coverage, visits, open, draft, report);
  const showsMap = () =>
    open() ? open().kind === "walk" || site.hasPoint(open()) : ["spot", "walk"].includes(draft.mode());
  const mapUse = () =>
    showsMap() && (open() || doubtful() || !(devices().length || device()) ? "watch" : "tap");
  return h(
    "div.split.survey",
    { "data-map": mapUse },
    stage(
      when(showsMap, map, () => loaded(coverage, () => roomTiles(coverage, draft, open, report))),
      floorPicker(),
      () => site.floors().length === 1 && badge(site.floorName(site.currentFloor())),
      test
        ? linkButton("Report", link("acceptance", { test }), { look: "small" })
        : button("Floor", () => askForFloor("Survey another floor"), { look: "small", icon: "plus", "aria-label": "Survey another floor" }),
    ),
    h(
      "section.panel",
      h(
        "header",
        heading(report ? () => `Test: ${report()?.result.target ?? ""}` : "Survey"),
        !test && h("a", { href: link("records") }, () => coverage() && counted(coverage().scans, "scan")),
      ),
      when(
        () => devices().length || device(),
        () => loaded(listed, report ? () => loaded(report, controls) : controls),
        noDevice,
      ),
    ),
  );
}

/** A room's name alone says nothing of a distance. */
const suitsTest = (mode, report) => mode !== "follow" && (mode !== "room" || Boolean(report?.by_room));

function devicePicker(title, device, choose, visits) {
  const label = (one) => {
    const isBusy = visits().some((visit) => isRunning(visit) && visit.device === one.device);
    return nameOf(one) + (isBusy ? " (surveying)" : one.silent ? " (silent)" : "");
  };
  const options = computed(() => [
    ["", "Choose a device…"],
    ...devices().map((one) => [one.device, label(one)]),
    ...(device() && !findDevice(device()) ? [[device(), `${device()} (not heard)`]] : []),
  ]);
  return h("div.carried", field(title, select(device, choose, options)));
}

function coverageMap(coverage, visits, open, draft, report) {
  const tested = (pen) => {
    for (const spot of report()?.result.spots ?? [])
      pen.circles(pointsHere([spot.place]), 5, { colour: colourOfSpot(spot), fill: 0.85 });
  };
  const covered = (pen) => {
    const reach = (coverage()?.reach ?? 0) * pen.pixelsALength;
    pen.circles(pointsHere(coverage()?.gaps), Math.max(reach * 0.3, 3), { colour: "warn", fill: 0.22 });
    pen.dots(pointsHere(coverage()?.places), Math.min(Math.max(reach * 0.12, 2.5), 5), { colour: "good", fill: 0.85 });
  };
  const underWay = (pen) => {
    for (const visit of visits().filter((one) => isRunning(one) && site.isHere(one))) {
      const isOwn = visit.id === open()?.id;
      const point = site.hasPoint(visit) ? site.pointOf(visit) : visit.waypoints[visit.reached - 1];
      pen.path(visit.waypoints, { colour: isOwn ? "accent" : "muted", stroke: 0.8, width: 3, dash: [1, 7] });
      if (isOwn) pen.path(visit.waypoints.slice(0, visit.reached), { colour: "good", stroke: 1, width: 3 });
      if (isOwn)
        drawPins(pen, visit.waypoints, (index) =>
          index < visit.reached ? "good" : index === visit.reached ? "accent" : "muted",
        );
      if (point && !(isOwn && visit.waypoints.length)) pen.pin(point, 8, isOwn ? "accent" : "muted");
      if (point) pen.label(point, findDevice(visit.device)?.name ?? visit.device, { gap: 25 });
    }
  };
  const drafted = (pen) => {
    pen.path(draft.points(), { colour: "accent", stroke: 0.8, width: 3, dash: [1, 7] });
    drawPins(pen, draft.points());
  };
  return [
    createMap({
      label: "Map of the survey",
      sheet: floorSheet(() => coverage()?.places),
      layers: [report ? tested : covered, zonesLayer(), underWay, drafted],
      onTap(point, target) {
        const isWalk = draft.mode() === "walk";
        // A second tap on a walk's last waypoint would make a leg of no length.
        if (open() || (isWalk && target?.isHit && target.index === draft.points().length - 1)) return;
        draft.points.set(isWalk ? [...draft.points(), point] : [point]);
      },
      onDrag: (target) =>
        !open() && target && ((point) => draft.points.set(draft.points().with(target.index, point))),
    }),
    report ? legend(...SPOT_COLOURS) : legend(["good", "Surveyed"], ["warn", "Gap"]),
  ];
}
