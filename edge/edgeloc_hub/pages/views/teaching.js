// How far the hub is with learning what the owner has just told it.

import { post } from "../core/api.js";
import { resource } from "../core/resource.js";
import { link } from "../core/route.js";
import { effect, signal } from "../core/signals.js";
import { sentence } from "../core/words.js";
import { button, linkButton } from "../ui/controls.js";
import { h, keyed } from "../ui/dom.js";
import { notice, withCode } from "../ui/parts.js";

/**
 * `settled` builds what to show once nothing waits. It is told whether something was learned in sight, and
 * how many earlier corrections the latest one dropped.
 */
export function teachingNotice(settled) {
  const teaching = resource("teaching", ["anchors", "training", "models", "survey", "zones"], 0.5);
  const hasLearned = signal(false);
  effect(() => teaching()?.pending && hasLearned.set(true));
  const build = (report) => {
    if (!report) return null;
    if (report.pending) return h("p.waiting", h("i.pulse"), "Making the model…");
    if (!report.trouble) return settled(hasLearned(), report.overruled);
    return notice(
      "warn",
      withCode(sentence(`the model lacks this change: ${report.trouble}`)),
      report.refused
        ? linkButton("Compare", link("model"), { look: "small" })
        : button("Try again", () => post("teaching"), { look: "small" }),
    );
  };
  return h("div.stack", { role: "status" }, keyed(teaching, build));
}
