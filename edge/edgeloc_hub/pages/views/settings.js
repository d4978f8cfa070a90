// History's limits, the backup, named logins, and this browser's own choices.

import { download, get, isIngress, loggedOut, patch, path, post, remove } from "../core/api.js";
import { clock, isOwner, status } from "../core/hub.js";
import { changed, resource } from "../core/resource.js";
import { signal } from "../core/signals.js";
import { themeChoice } from "../core/theme.js";
import { counted, dateAndTime, localDate } from "../core/words.js";
import {
  button,
  copyable,
  downloadButton,
  field,
  form,
  input,
  numberInput,
  segments,
  submitButton,
} from "../ui/controls.js";
import { ask, askToDestroy, openDialog } from "../ui/dialogs.js";
import { each, h } from "../ui/dom.js";
import { actions, card, loaded, notice, page, row } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { brokerCard, brokerResource } from "./broker.js";
import { loginLink } from "./login.js";
import { problemNotices } from "./problems.js";

const THEMES = [
  ["system", "Automatic"],
  ["light", "Light"],
  ["dark", "Dark"],
];

const ROLES = [
  ["viewer", "May view"],
  ["owner", "May administer"],
];

export function settingsPage() {
  const logOut = async () => {
    await post("logout");
    loggedOut.set(true);
  };
  return page(
    "Settings",
    isOwner() ? null : "This login may only view.",
    isOwner() && [hubSettings(), brokerCard(brokerResource()), backup(), namedLogins()],
    card(
      "This browser",
      actions(segments("Theme", themeChoice, themeChoice.set, THEMES), !(isIngress && isOwner()) && button("Log out", logOut)),
    ),
    h("small", `edgeloc ${status().version} · `, h("a", { href: "api/openapi.json" }, "The API's routes")),
  );
}

function hubSettings() {
  const settings = resource("settings", ["settings"]);
  const save = async (changes) => {
    settings.set(await patch("settings", changes));
    toast("Saved.");
  };
  const saveHistory = ({ history_days: days, history_megabytes: megabytes }) => {
    const changes = { history_days: Number(days), history_megabytes: Number(megabytes) };
    if (!Object.entries(changes).some(([key, value]) => value < settings()[key])) return save(changes);
    const text = changes.history_days
      ? `Fixes older than ${counted(changes.history_days, "day")}, or past ${megabytes} MB, are erased for good.`
      : "History is switched off, and every past fix is erased for good.";
    askToDestroy("Keep less history?", text, "Save and erase", () => save(changes));
  };
  const eraseAll = () =>
    askToDestroy(
      "Erase all history?",
      "Every device's past fixes go. This cannot be undone.",
      "Erase",
      async () => {
        await remove("history");
        toast("All history is erased.");
      },
    );
  return loaded(settings, () => [
    card(
      "History",
      problemNotices("history_size", "disk"),
      form(
        saveHistory,
        h(
          "div.columns",
          field(
            "Days to keep",
            numberInput({ name: "history_days", min: 0, value: settings().history_days }),
            "0 switches history off.",
          ),
          field(
            "Most megabytes",
            numberInput({ name: "history_megabytes", min: 1, step: 1, value: settings().history_megabytes }),
            "Past this size, the oldest fixes go.",
          ),
        ),
        actions(
          submitButton("Save"),
          downloadButton("Export all", "api/history.csv?spreadsheet=true", {
            download: () => `History of all devices until ${localDate(clock())}.csv`,
          }),
          button("Erase all", eraseAll, { look: "quiet", icon: "delete" }),
        ),
      ),
    ),
    !status().degrees &&
      card(
        "Coordinates",
        form(
          ({ unit }) => save({ unit: unit || null }),
          field(
            "Unit of x and y",
            input({ name: "unit", value: settings().unit, placeholder: status().unit ?? "m" }),
            "Anchors and targets are read in it. No stored x or y is converted.",
          ),
          actions(submitButton("Save the unit", { look: null })),
        ),
      ),
  ]);
}

function backup() {
  const save = () => download("backup", `edgeloc-${localDate(clock())}.zip`);
  return card(
    "Backup",
    h(
      "p.muted",
      "One file with the models, survey, plans, history and settings, for ",
      h("code", "edgeloc restore"),
      ". Keep it private: it holds the scan key and, if you logged in with it, the token. Tags' identity keys, the broker's password and alerts' addresses never leave by a page: to save those too, run ",
      h("code", "edgeloc backup"),
      " on the hub's machine.",
    ),
    actions(button("Download a backup", save, { icon: "download" })),
  );
}

function namedLogins() {
  const logins = resource("logins", ["logins"]);
  const item = (login) => {
    const { id, name, role, created } = login();
    const withdraw = () =>
      askToDestroy(
        `Withdraw the login of ${name}?`,
        "Its link stops working at once, and its browsers are logged out.",
        "Withdraw",
        async () => {
          await remove(path`logins/${id}`);
          changed("logins");
        },
      );
    const detail = `${Object.fromEntries(ROLES)[role]} · made ${dateAndTime(created)}`;
    return row(name, detail, button("Withdraw", withdraw, { look: "small" }));
  };
  return card(
    "Logins",
    h(
      "p.muted",
      "Give each colleague, program or screen its own, so that nobody shares the token. A viewer sees every device and its history. An administrator can also change anything.",
    ),
    loaded(logins, () => each(h("ul.list"), logins, (login) => login.id, item)),
    actions(button("New login", askForLogin, { icon: "plus" })),
  );
}

function askForLogin() {
  const role = signal(/** @type {"viewer" | "owner"} */ ("viewer"));
  ask({
    title: "New login",
    fields: () => [
      field("Who is it for?", input({ name: "name", required: true, placeholder: "Front desk" })),
      segments("Role", role, role.set, ROLES),
    ],
    verb: "Make a link",
    async send({ name }) {
      const { address, warning } = await get("connect");
      const { secret } = await post("logins", { name, role: role() });
      const right = role() === "owner" ? "administer" : "view";
      changed("logins");
      openDialog(`The link for ${name}`, (close) =>
        h(
          "div.stack",
          h("p.muted", `Whoever has it can ${right} the site. Copy it now, since it is shown only once.`),
          copyable(loginLink(address, secret), "the link"),
          h("p.muted", "A program sends this secret as its bearer token:"),
          copyable(secret, "the secret"),
          warning && notice("warn", warning),
          h("div.actions.end", button("Done", close, { look: "primary" })),
        ),
      );
    },
  });
}
