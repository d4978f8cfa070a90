// Leads the owner of an empty hub to a working site. A step is done when the hub shows that it is.

import { plans, status, zones } from "../core/hub.js";
import { resource } from "../core/resource.js";
import { link } from "../core/route.js";
import { computed, storedSignal } from "../core/signals.js";
import { hasPoint } from "../core/site.js";
import { button, linkButton } from "../ui/controls.js";
import { h, keyed } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { actions, badge, loaded, notice, page } from "../ui/parts.js";

const FEWEST_ROOMS = 2;
const FEWEST_POINTS = 10;
const SURVEY_REST_SECONDS = 3;

const skipped = storedSignal("skipped", []);

const STEPS = [
  {
    page: "connect",
    title: "Connect a device",
    text: "A laptop, a Raspberry Pi, an Android phone or a tag sends the hub what it hears. One is enough.",
    isDone: () => status().devices > 0,
  },
  {
    page: "plans",
    title: "Add a floor plan",
    text: "Upload a picture of the floor and give it a scale. Skip this if the name of the room is all you need.",
    isDone: () => plans().some((plan) => plan.transform),
    skips: ["plans", "zones"],
  },
  {
    page: "zones",
    title: "Draw the rooms",
    text: "Outline them on the plan, so that each answer names its room.",
    isDone: () => zones().some((zone) => zone.kind === "room"),
    skips: ["zones"],
  },
  {
    page: "survey",
    title: "Survey the site",
    text:
      "Carry the device around, and say where you are with these pages open on your phone. " +
      `Cover every room, or a spot every few steps: at least ${FEWEST_ROOMS} rooms or ${FEWEST_POINTS} spots.`,
    isDone: ({ places }) =>
      Boolean(status().model_id) ||
      places.filter((place) => !hasPoint(place)).length >= FEWEST_ROOMS ||
      places.filter(hasPoint).length >= FEWEST_POINTS,
  },
  {
    page: "model",
    title: "Train the model",
    text: "The hub learns the site from the survey, and tells you how accurate it expects to be.",
    isDone: () => Boolean(status().model_id),
  },
];

/** Each step's state: "done", "skipped", "next" or "later". */
function statesOf(survey) {
  const states = STEPS.map((step) => {
    if (step.isDone(survey)) return "done";
    return skipped().includes(step.page) ? "skipped" : "later";
  });
  const next = states.indexOf("later");
  return states.map((state, index) => (index === next ? "next" : state));
}

const skipButton = (step, look) => button("Skip", () => skipped.set([...skipped(), ...step.skips]), { look });

const readSurvey = () => resource("survey", ["survey"], SURVEY_REST_SECONDS);

export function startPage() {
  const survey = readSurvey();
  const steps = (states) => [
    status().model_id &&
      notice(
        "good",
        "The hub has a model, and locates devices.",
        linkButton("See them live", link("live"), { look: "primary" }),
      ),
    h(
      "ol.steps",
      STEPS.map((step, index) => stepItem(step, index, states[index])),
    ),
  ];
  return page(
    "Set up your site",
    "Five steps take you from an empty hub to devices on a live map.",
    loaded(survey, () => keyed(() => statesOf(survey()), steps)),
    h(
      "p.muted",
      "Already have one? Upload a ",
      h("a", { href: link("records") }, "survey"),
      " or a ",
      h("a", { href: link("model") }, "model"),
      ".",
    ),
  );
}

function stepItem(step, index, state) {
  return h(
    "li.card",
    { "data-state": state },
    h("span.number", state === "done" ? icon("check") : String(index + 1)),
    h(
      "div",
      h(
        "h2",
        step.title,
        state === "done"
          ? badge("Done", "good")
          : step.skips && badge(state === "skipped" ? "Skipped" : "Optional"),
      ),
      h("p.muted", step.text),
    ),
    actions(
      state === "next" && step.skips && skipButton(step, "quiet"),
      linkButton(state === "next" ? "Start" : "Open", link(step.page), {
        look: state === "next" ? "primary" : "quiet",
        "aria-label": step.title,
      }),
    ),
  );
}

/** Above every other page until there is a model: where the owner is, and what comes next. */
export function guideBar(currentPage) {
  const survey = readSurvey();
  const next = computed(() =>
    survey() && currentPage() !== "start" ? statesOf(survey()).indexOf("next") : -1,
  );
  return () => {
    const step = STEPS[next()];
    if (!step) return null;
    const isThere = step.page === currentPage();
    return h(
      "aside.guide",
      { "aria-label": "Setting up" },
      h("p", h("b", `Step ${next() + 1} of ${STEPS.length}`), isThere && ` · ${step.title}`),
      step.skips && skipButton(step, "small quiet"),
      isThere
        ? linkButton("All steps", link("start"), { look: "small quiet" })
        : linkButton(`Next: ${step.title}`, link(step.page), { look: "small primary" }),
    );
  };
}
