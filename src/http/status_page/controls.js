// Turns clicks and keys into commands.

/**
 * A key that is held down amends its first step, so that one Back undoes the run.
 * @typedef {(how: "step" | "amend") => void} KeyCommand
 */

/** Browsers refuse to change the address much more often than this. */
const SHORTEST_REPEAT = 120;
const THEME_KEY = "allclear-theme";

/** @param {Record<string, (button: DOMStringMap) => void>} actions By the button's `data-action`. */
export function onClicks(actions) {
  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element && target.closest("[data-action]");
    if (button instanceof HTMLElement) actions[button.dataset.action ?? ""]?.(button.dataset);
  });
}

/**
 * @param {Record<string, KeyCommand>} anywhere Anywhere but in a field or a dialog.
 * @param {[Element, Record<string, KeyCommand>][]} within
 */
export function onKeys(anywhere, within) {
  let last = 0;
  document.addEventListener("keydown", (event) => {
    const { key, target, repeat, timeStamp } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !(target instanceof Element)) return;
    const local = within.find(([element]) => element.contains(target))?.[1][key];
    const command = local ?? (target.closest("input, select, dialog") ? undefined : anywhere[key]);
    if (!command) return;
    event.preventDefault();
    if (repeat && timeStamp - last < SHORTEST_REPEAT) return;
    last = timeStamp;
    command(repeat ? "amend" : "step");
  });
}

export function restoreTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
}

export function switchTheme() {
  const { theme } = document.documentElement.dataset;
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem(THEME_KEY, isDark ? "light" : "dark");
  restoreTheme();
}
