// Instructions, ready to paste, that make a device send its scans to the hub.

import { path } from "../core/api.js";
import { devices, findDevice, nameOf } from "../core/devices.js";
import { resource } from "../core/resource.js";
import { link } from "../core/route.js";
import { signal } from "../core/signals.js";
import { counted } from "../core/words.js";
import { boundInput, copyable, field, select } from "../ui/controls.js";
import { h, keyed } from "../ui/dom.js";
import { card, loaded, notice, page, withCode } from "../ui/parts.js";

const MOST_NAMED = 5;

export function connectPage() {
  let number = 1;
  while (findDevice(`device-${number}`)) number++;
  const name = signal(`device-${number}`);
  const id = () => name().trim() || `device-${number}`;
  const connecting = resource(() => path`connect?device=${id()}`);
  const kind = signal("edgeloc");
  const instructions = () => connecting()?.instructions ?? [];
  const instruction = ({ text, note }) => [copyable(text, "the instructions"), h("p.muted", withCode(note))];
  const address = () => (connecting().warning ? "the hub's network address" : h("b", connecting().address));
  const phone = () => ["To survey, open ", address(), " on your phone, and log in with the token."];
  return page(
    "Connect a device",
    "A device scans for Wi-Fi or Bluetooth, and sends the hub what it hears.",
    keyed(
      () => connecting()?.warning,
      (warning) => warning && notice("warn", warning),
    ),
    card(
      null,
      h(
        "div.columns",
        field(
          "What is it?",
          select(kind, kind.set, () => instructions().map((one) => [one.id, one.title])),
        ),
        field("Give it an id", boundInput(name, { autocapitalize: "none", spellcheck: "false" })),
      ),
      loaded(connecting, () => keyed(() => instructions().find((one) => one.id === kind()), instruction)),
      h(
        "div",
        { role: "status" },
        keyed(
          () => arrivals(id()),
          (text) =>
            text ? notice("good", text) : h("p.waiting", h("i.pulse"), "Waiting for its first scan…"),
        ),
      ),
    ),
    keyed(sending, (text) => text && h("p.muted", text)),
    card(
      "Your phone is the remote control",
      h("p.muted", () => connecting() && phone()),
    ),
    card(
      "Bluetooth tags and fixed receivers",
      h(
        "p.muted",
        "A tag that only broadcasts is heard by receivers. ",
        h("a", { href: link("tags") }, "Name your tags"),
        " so that the hub follows them.",
      ),
    ),
  );
}

function arrivals(id) {
  // FIND3's app sends its name in lower case.
  const device = findDevice(id) ?? findDevice(id.toLowerCase());
  return device && !device.silent && `${nameOf(device)} is connected, and its scans arrive.`;
}

function sending() {
  const names = devices()
    .filter((one) => !one.silent)
    .map(nameOf);
  const others = names.length > MOST_NAMED ? `, and ${counted(names.length - MOST_NAMED, "other")}` : "";
  return names.length > 0 && `Sending now: ${names.slice(0, MOST_NAMED).join(", ")}${others}.`;
}
