// Where devices were at a time, how long one spent in each room, and the fixes as CSV.

import { path, remove } from "../core/api.js";
import { devices, findDevice, nameOf } from "../core/devices.js";
import { isOwner, status } from "../core/hub.js";
import { changed, resource } from "../core/resource.js";
import { go, link, route } from "../core/route.js";
import { computed, effect } from "../core/signals.js";
import { floorOf, placeName, showFloor } from "../core/site.js";
import { counted, duration, localDate, sentence } from "../core/words.js";
import { devicesStage } from "../map/stage.js";
import { button, downloadButton, field, linkButton, select } from "../ui/controls.js";
import { askToDestroy } from "../ui/dialogs.js";
import { h, keyed, when } from "../ui/dom.js";
import { actions, bar, empty, heading, loaded, page, split } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { choosePeriod, momentControls, periodControls } from "./period.js";
import { problemNotices } from "./problems.js";
import { typeFilter } from "./types.js";

const TRAIL_SECONDS = 120;

export function historyPage() {
  const switchOn = isOwner() && linkButton("Open the settings", link("settings"), { look: "primary" });
  const off = () =>
    page("History", null, empty("history", "History is off", "The hub keeps no past fixes.", switchOn));
  return when(() => status().history_days, lookBack, off);
}

function lookBack() {
  const selected = computed(() => route().query.device ?? null);
  const choose = (device) => go("history", device ? { device } : null);
  const type = typeFilter();
  const period = choosePeriod();
  const { since, until, moment } = period;
  const spent = () => selected() && path`devices/${selected()}/time-spent?since=${since()}&until=${until()}`;
  const csv = () =>
    selected()
      ? path`api/devices/${selected()}/history.csv?since=${since()}&until=${until()}&spreadsheet=true`
      : path`api/history.csv?since=${since()}&until=${until()}&spreadsheet=true&type=${type.chosen()}`;
  const fileName = () => {
    const whose = findDevice(selected())?.name ?? selected() ?? (type.chosen() ? `type ${type.chosen()}` : "all devices");
    const days = new Set([localDate(since()), localDate(until() - 1)]);
    return `History of ${whose}, ${[...days].join(" to ")}.csv`;
  };

  const isShown = (device) => type.passes(device) || device === selected();
  const fixes = resource(() => path`history?at=${moment()}`, ["history"], 0.1);
  const trail = resource(
    () =>
      selected() && path`devices/${selected()}/history?since=${moment() - TRAIL_SECONDS}&until=${moment()}`,
    ["history"],
  );
  const markers = computed(() =>
    (fixes() ?? [])
      .filter((fix) => fix.status === "ok" && isShown(fix.device))
      .map((fix) => ({
        id: fix.device,
        name: findDevice(fix.device)?.name ?? fix.device,
        fix,
        trail: fix.device === selected() ? (trail() ?? []).filter((one) => one.device === fix.device) : [],
      })),
  );
  const own = () => markers().find((marker) => marker.id === selected())?.fix;
  const ownFloor = computed(() => own() && floorOf(own()));
  effect(() => ownFloor() && showFloor(ownFloor()));

  const answer = () => {
    if (fixes.error()) return sentence(fixes.error());
    if (!fixes()) return "Looking…";
    if (selected()) return own() ? placeName(own()) : "Not placed at that time";
    return markers().length
      ? `${counted(markers().length, "device")} placed`
      : "No device was placed at that time";
  };
  const options = () => [
    ["", type.chosen() ? "All of this type" : "All devices"],
    ...devices().flatMap((one) => (isShown(one.device) ? [[one.device, nameOf(one)]] : [])),
  ];
  return split(
    devicesStage(markers, selected, choose),
    h("header", heading("History"), type.control()),
    problemNotices("history_size", "disk"),
    field(
      "Device",
      select(() => selected() ?? "", choose, computed(options)),
    ),
    h("div.moment", h("output", answer), momentControls(period)),
    periodControls(period),
    keyed(selected, (device) =>
      device
        ? timeSpent(resource(spent, ["history"]))
        : h("p.muted", "Choose a device to see its trail, and its time in each room."),
    ),
    actions(
      downloadButton("Export CSV", csv, { download: fileName }),
      when(
        () => isOwner() && selected(),
        () => button("Erase", () => erase(selected()), { look: "quiet", icon: "delete" }),
      ),
    ),
  );
}

function timeSpent(spent) {
  const bars = ({ rooms, zones, unknown_seconds: unknown }) => {
    const longest = Math.max(unknown, ...[...rooms, ...zones].map((one) => one.seconds));
    if (!longest) return h("p.muted", "It sent no scans in this period.");
    const one = (label, seconds, tone) => bar(label, seconds / longest, duration(seconds), tone);
    const named = zones.filter((zone) => !rooms.some(({ room }) => room === zone.zone));
    return h(
      "ul.bars",
      rooms.map((room) => one(placeName(room), room.seconds)),
      named.map((zone) => one(zone.zone, zone.seconds, "zone")),
      unknown > 0 && one("Unknown place", unknown, "warn"),
    );
  };
  return [h("h2", "Time spent in this period"), loaded(spent, () => () => bars(spent()))];
}

function erase(device) {
  const title = `Erase the history of ${findDevice(device)?.name ?? device}?`;
  askToDestroy(
    title,
    "All its past fixes and events go, not only this period's, with its last place and its name. This cannot be undone.",
    "Erase",
    async () => {
      await remove(path`devices/${device}/history`);
      changed("history");
      toast("Its history is erased.");
    },
  );
}
