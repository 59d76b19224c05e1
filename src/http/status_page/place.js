// What the reader has chosen. It lives in the address, so that a link, a reload or Back shows the same.

/** @import {Filter} from "./data/fleet.js" */

/**
 * @typedef {object} Choice
 * @property {string} target
 * @property {string} at A time in the burst of activity that the timeline shows. Empty for the newest.
 * @property {string} report What the report is grouped by. Empty while the fleet is shown.
 * @property {string} since The report's period.
 */

/** @typedef {Choice & Filter} Place */

/** @type {(keyof Place)[]} */
const FIELDS = ["target", "at", "phase", "project", "kind", "q", "report", "since"];

/** @type {Filter} */
export const NO_FILTER = { phase: "", project: "", kind: "", q: "" };

/** @type {(left: Place) => void} */
let onArrival = () => {};

/** @type {Place} */
export let place = addressed();

/** @param {(left: Place) => void} listener Called after each move, whoever made it. */
export function followPlace(listener) {
  onArrival = listener;
  window.addEventListener("hashchange", arrive);
}

/**
 * @param {Partial<Place>} change
 * @param {"step" | "amend"} [how] Back undoes a step, along with any amendments to it.
 */
export function go(change, how = "step") {
  const link = linkTo(change);
  if (link === linkTo({})) return;
  if (how === "step") history.pushState(null, "", link);
  else history.replaceState(null, "", link);
  arrive();
}

/**
 * @param {Partial<Place>} change
 * @returns {string}
 */
export function linkTo(change) {
  const next = { ...place, ...change };
  const fields = new URLSearchParams(FIELDS.filter((name) => next[name]).map((name) => [name, next[name]]));
  return `#${fields.toString().replaceAll("%2F", "/").replaceAll("%3A", ":")}`;
}

function arrive() {
  const left = place;
  place = addressed();
  onArrival(left);
}

/** @returns {Place} */
function addressed() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return /** @type {Place} */ (Object.fromEntries(FIELDS.map((name) => [name, fields.get(name) ?? ""])));
}
