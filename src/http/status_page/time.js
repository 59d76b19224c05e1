// Times and lengths of time, in milliseconds and for people.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const SHORT_CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const DATE_WITH_YEAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

const ROUND_LENGTHS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * SECOND, count * MINUTE]),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 30, 90].map((count) => count * DAY),
].sort((a, b) => a - b);

let serverAhead = 0;

/**
 * Countdowns follow the server's clock, since the browser's may be wrong.
 * @param {string} serverTime
 */
export function setClock(serverTime) {
  const ahead = Date.parse(serverTime) - Date.now();
  // Each answer is late by a different amount; following that would make countdowns stutter.
  if (Math.abs(ahead - serverAhead) > SECOND) serverAhead = ahead;
}

/** @returns {number} */
export function now() {
  return Date.now() + serverAhead;
}

/**
 * @param {number} least
 * @returns {number} A length that suits the steps of an axis.
 */
export function roundLength(least) {
  return ROUND_LENGTHS.find((length) => length >= least) ?? least;
}

/**
 * The two largest units, as in "13m 5s".
 * @param {number} length
 * @returns {string}
 */
export function showLength(length) {
  /** @type {[number, string][]} */
  const parts = [
    [length / DAY, "d"],
    [(length % DAY) / HOUR, "h"],
    [(length % HOUR) / MINUTE, "m"],
    [(length % MINUTE) / SECOND, "s"],
  ];
  const first = parts.findIndex(([count]) => count >= 1);
  if (first < 0) return length >= 1 ? `${Math.floor(length)}ms` : "0s";
  const shown = parts.slice(first, first + 2).filter(([count]) => count >= 1);
  return shown.map(([count, unit]) => `${Math.floor(count)}${unit}`).join(" ");
}

/**
 * A forecast, no more exact than it deserves. The commands round it in the same way.
 * @param {number} length
 * @returns {string}
 */
export function showRoughly(length) {
  const minutes = Math.round(length / MINUTE);
  const step = minutes < 10 ? 1 : minutes < 60 ? 5 : minutes < 180 ? 30 : 60;
  return `about ${showLength(Math.max(Math.round(minutes / step) * step, 1) * MINUTE)}`;
}

/**
 * @param {string} moment
 * @returns {string}
 */
export function showAge(moment) {
  const age = now() - Date.parse(moment);
  return showLength(age - (age % (age < 10 * MINUTE ? SECOND : MINUTE)));
}

/**
 * @param {number} moment
 * @param {number} [precision] What it is a multiple of.
 * @returns {string}
 */
export function showMoment(moment, precision = SECOND) {
  if (precision >= DAY) return DATE.format(moment);
  return (precision >= MINUTE ? SHORT_CLOCK : CLOCK).format(moment);
}

/**
 * @param {number} moment
 * @returns {string} With the year, unless it is this one.
 */
export function showDate(moment) {
  return (new Date(moment).getFullYear() === new Date(now()).getFullYear() ? DATE : DATE_WITH_YEAR).format(moment);
}

/**
 * @param {number} moment
 * @param {number} [precision]
 * @returns {string} With the date, unless it is today.
 */
export function showRecent(moment, precision) {
  const isToday = new Date(moment).toDateString() === new Date(now()).toDateString();
  return `${isToday ? "" : `${showDate(moment)}, `}${showMoment(moment, precision)}`;
}

/**
 * @param {number} moment
 * @returns {string}
 */
export function showFull(moment) {
  return FULL.format(moment);
}
