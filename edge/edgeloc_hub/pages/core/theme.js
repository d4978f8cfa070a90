import { computed, effect, signal, storedSignal } from "./signals.js";

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const isSystemDark = signal(darkSystem.matches);
darkSystem.addEventListener("change", () => isSystemDark.set(darkSystem.matches));

/** "system", "light" or "dark". */
export const themeChoice = storedSignal("theme", "system");

export const theme = computed(() => {
  if (themeChoice() !== "system") return themeChoice();
  return isSystemDark() ? "dark" : "light";
});

effect(() => (document.documentElement.dataset.theme = theme()));
