// Training, the models that the hub keeps, and which one is in use.

import { path, post, remove } from "../core/api.js";
import { changed, resource } from "../core/resource.js";
import { link } from "../core/route.js";
import { computed, effect, signal } from "../core/signals.js";
import { counted, dateAndTime, percent } from "../core/words.js";
import { button, downloadButton, iconButton, linkButton, uploadButton } from "../ui/controls.js";
import { askToDestroy } from "../ui/dialogs.js";
import { each, h, keyed, onSight, when } from "../ui/dom.js";
import { actions, badge, card, empty, loaded, notice, page, twoLines } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { FEWEST_ANCHORS, hasPlace } from "./anchors.js";
import { modelCard } from "./card.js";
import { problemNotices } from "./problems.js";
import { cannotTrain, isNews, trainButton, trainingProgress } from "./training.js";

const RATING_REST_SECONDS = 1;
const SURVEY_REST_SECONDS = 3;

export function modelPage() {
  const training = resource("training", ["training"]);
  const models = resource("models", ["models", "training"]);
  const survey = resource("survey", ["survey"], SURVEY_REST_SECONDS);
  const anchors = resource("anchors", ["anchors"]);
  const hasAnchors = () => anchors()?.filter(hasPlace).length >= FEWEST_ANCHORS;
  const chosen = signal(null);
  const find = (test) => models()?.find(test);
  const shown = computed(
    () => find((one) => one.id === chosen()) ?? find((one) => one.in_use) ?? models()?.[0],
  );
  // Each model answers hundreds of scans for its rating, so the hub is asked only once a rating could be seen.
  const isListSeen = signal(false);
  const needsRatings = computed(() => isListSeen() || shown()?.in_use === false);
  const ratings = resource(() => (needsRatings() ? "models/ratings" : null), ["models"], RATING_REST_SECONDS);
  const ratingOf = (id) => ratings()?.find((one) => one.id === id);
  const trained = computed(() => (isNews(training) ? training().model : null));
  effect(() => trained() && chosen.set(trained()));

  const upload = async (file) => {
    chosen.set((await post("models", file)).id);
    changed("models");
    toast("Uploaded. Check its card, then put it to use.");
  };
  const seeIt = () => linkButton("See it live", link("live"), { look: "small" });
  const none = () =>
    card(
      null,
      keyed(
        () => survey()?.scans,
        (scans) =>
          scans === 0
            ? empty(
                "model",
                "Nothing to learn from yet",
                "Say where the receivers are, survey the site, or upload a model.",
                linkButton("Place receivers", link("anchors")),
                linkButton("Start surveying", link("survey")),
              )
            : empty(
                "model",
                "No model yet",
                scans > 0 && `The survey has ${counted(scans, "scan")} to learn from.`,
              ),
      ),
    );
  const content = () => [
    keyed(shown, (model) => [
      h(
        "div.inline.title",
        h("h2", `Model of ${dateAndTime(model.created)}`),
        model.in_use ? badge("In use", "good") : useButton(model, "primary"),
      ),
      keyed(
        () => !(model.id === trained() && training().objection) && ratingOf(model.id)?.objection,
        (objection) => objection && notice("warn", `It is worse than the model in use, since ${objection}.`),
      ),
      modelCard(model, survey),
    ]),
    card(
      "All models",
      each(
        onSight(h("ul.list", { "aria-label": "Models" }), () => isListSeen.set(true)),
        models,
        (one) => one.id,
        (one) => modelRow(one, shown, chosen, ratingOf),
      ),
    ),
  ];
  return page(
    "Model",
    () =>
      hasAnchors()
        ? "The model turns a scan into a place. The hub makes it from the receivers' places, and keeps it learning."
        : "The model turns a scan into a place. Train it again whenever the survey has grown.",
    cannotTrain(),
    actions(
      when(
        () => survey()?.scans || hasAnchors(),
        () => trainButton("Train a model", training, { use: true }, "primary"),
      ),
      when(
        () => survey()?.scans,
        () => downloadButton("Download the survey", "api/survey/file"),
      ),
      uploadButton("Upload a model", null, upload),
    ),
    trainingProgress(training, models, seeIt),
    problemNotices("survey_changed", "model_file"),
    when(
      () => !["running", "failed"].includes(training()?.state) && !training()?.objection,
      () => problemNotices("not_taught"),
    ),
    loaded(models, () => when(shown, content, none)),
  );
}

function useButton(model, look) {
  const use = async () => {
    await post(path`models/${model.id}/use`);
    toast("That model is now in use.");
  };
  return button("Put to use", use, { look });
}

function modelRow(model, shown, chosen, ratingOf) {
  const {
    id,
    created,
    card: { rooms, scans },
  } = model();
  const title = dateAndTime(created);
  // The figures on two cards come from different scans, so the list shows only those that compare.
  const figures = () => {
    const { rating, objection } = ratingOf(id) ?? {};
    return [
      objection
        ? `Worse: ${objection}`
        : rating?.placed != null && `Places ${percent(rating.placed)} of the latest scans`,
      rooms && counted(rooms, "room"),
      scans > 0 && counted(scans, "scan"),
    ]
      .filter(Boolean)
      .join(" · ");
  };
  const drop = () =>
    askToDestroy("Delete this model?", "You cannot go back to it afterwards.", "Delete", () =>
      remove(path`models/${id}`),
    );
  const show = () => {
    chosen.set(id);
    document.querySelector("main")?.scrollTo({ top: 0 });
  };
  return h(
    "li.row",
    h(
      "button.plain",
      { "aria-pressed": () => shown().id === id, onclick: show },
      twoLines(title, figures),
    ),
    when(
      () => model().in_use,
      () => badge("In use", "good"),
      () => [useButton(model(), "small"), iconButton("delete", `Delete the model of ${title}`, drop)],
    ),
    downloadButton(null, `api/models/${id}/file`, {
      look: "quiet square",
      "aria-label": `Download the model of ${title}`,
    }),
  );
}
