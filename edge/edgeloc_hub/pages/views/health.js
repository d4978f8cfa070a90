// Whether the site has changed since the survey, and mending the model if it has.

import { path } from "../core/api.js";
import { status } from "../core/hub.js";
import { refreshEvery, resource } from "../core/resource.js";
import { link } from "../core/route.js";
import { placeName } from "../core/site.js";
import { counted, number, percent } from "../core/words.js";
import { downloadButton, linkButton } from "../ui/controls.js";
import { h, keyed, when } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { actions, card, empty, loaded, page, row, stat } from "../ui/parts.js";
import { mendingNews, mendingSwitch } from "./mending.js";
import { failingCard } from "./receivers.js";
import { cannotTrain, trainButton, trainingProgress } from "./training.js";

const MOST_LISTED = 10;
const REFRESH_SECONDS = 10;

const VERDICTS = {
  ok: ["good", "check", "The site still matches the model", "There is nothing to do."],
  changed: [
    "warn",
    "warning",
    "The site has changed",
    "Access points have gone, moved or appeared since the survey.",
  ],
  receivers: ["warn", "warning", "Some receivers are failing", "Mend them first."],
  elsewhere: [
    "bad",
    "warning",
    "Most scans sound like somewhere else",
    "This may be the wrong model, a part that was not surveyed, or a new network.",
  ],
  too_few: [
    null,
    "history",
    "Too few scans to tell",
    "Let devices move around the site for a while. This page keeps checking.",
  ],
};
const REMEDIES = {
  recent: "Retraining with the recent scans can mend it, with no new survey.",
  more_scans: "Carry a device through the rest of the site, then retrain with the recent scans.",
  survey: "Too little is left to learn from, so survey again.",
};

export function healthPage() {
  const missing = (title, text, verb, target) => () =>
    card(null, empty("health", title, text, linkButton(verb, link(target), { look: "primary" })));
  const noModel = missing(
    "No model to check",
    "Health compares recent scans with the model.",
    "Train a model",
    "model",
  );
  const noSample = missing(
    "History is off",
    "The hub keeps no recent scans while history is off.",
    "Open the settings",
    "settings",
  );
  return page(
    "Health",
    "Access points get moved and replaced. The hub checks a sample of recent scans against the model.",
    when(
      () => status().model_id,
      () => when(() => status().history_days, checkup, noSample),
      noModel,
    ),
  );
}

function checkup() {
  const health = resource(path`health?reuse=true`, ["models", "settings"]);
  const training = resource("training", ["training"]);
  const models = resource("models", ["models", "training"]);
  const seeIt = () => linkButton("See the model", link("model"), { look: "small" });
  refreshEvery(REFRESH_SECONDS, health);
  return [
    mendingNews(),
    loaded(health, () => keyed(health, report)),
    cannotTrain(),
    actions(
      keyed(
        () => health()?.remedy === "recent",
        (isAdvised) =>
          trainButton(
            "Retrain with recent scans",
            training,
            { recent: true, use: true },
            isAdvised ? "primary" : null,
          ),
      ),
      downloadButton("Download the sample", "api/health/scans"),
    ),
    h("small", "A retrained model takes over unless it loses rooms, or fits the latest scans worse."),
    trainingProgress(training, models, seeIt),
    mendingSwitch(),
  ];
}

function report(health) {
  const [tone, picture, title, text] = VERDICTS[health.verdict];
  const places = (lead, zones) => zones.length > 0 && h("p", `${lead}: ${zones.map(placeName).join("; ")}.`);
  const list = (name, items, note) =>
    items.length > 0 &&
    card(
      `${name} (${items.length})`,
      h(
        "ul.list",
        items.slice(0, MOST_LISTED).map((item) => row(item.id, note(item))),
      ),
    );
  return [
    h(
      "section.card.verdict",
      { "data-tone": tone },
      icon(picture),
      h(
        "div",
        h("h2", title),
        h("p.muted", `${text} ${REMEDIES[health.remedy] ?? ""}`),
        places("Changed", health.changed_zones),
        places("Survey again", health.zones_to_survey),
      ),
    ),
    failingCard(health.receivers),
    h(
      "div.stats",
      stat("Scans compared", number(health.compared), `of the latest ${number(health.judged)}`),
      stat("Site visited", percent(health.coverage), "of the surveyed areas"),
      stat("Access points checked", number(health.checked), `of ${number(health.access_points)}`),
      stat("Readings lost", percent(health.lost_share), `${percent(health.new_share)} are new`),
    ),
    h(
      "div.columns",
      list(
        "Vanished",
        health.vanished,
        (one) => `Heard in ${one.heard} of ${counted(one.expected, "scan")} that expected it`,
      ),
      list("Moved", health.moved, (one) => `${number(Math.abs(one.shift_db))} dB from its surveyed level`),
      list("New", health.appeared, (one) => `Heard in ${counted(one.heard, "scan")}`),
    ),
  ];
}
