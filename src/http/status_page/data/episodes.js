// Turns a target's operations and notices into bursts of activity, each of which fits one time axis.

/** @import {Notice, Past, Row, Status} from "./api.js" */
import { MINUTE, SECOND } from "../time.js";

/**
 * @typedef {object} Bar
 * @property {Row} row
 * @property {number} start
 * @property {number} end The present, if it is still running.
 * @property {"caller" | "google" | "unknown"} origin
 * @property {number | null} lull How long nothing had been running when it began.
 */

/**
 * @typedef {object} QuietWindow
 * @property {number} start
 * @property {number} end
 * @property {"passed" | "broken" | "open"} outcome
 */

/**
 * @typedef {object} Episode
 * @property {number} start
 * @property {number} end
 * @property {Bar[]} bars
 * @property {QuietWindow[]} windows
 * @property {Notice[]} notices
 * @property {Bar[]} mutes They are rows of the trail, but no work, and so break no quiet window.
 */

/** Follow-up operations can come many minutes late, and belong with what they follow. */
const EPISODE_GAP = 30 * MINUTE;

/** @type {Set<string | null>} */
const MUTE_TYPES = new Set(["MUTE", "UNMUTE"]);

/**
 * @param {Status} status
 * @param {Past} past
 * @param {number} now
 * @returns {Episode[]} Oldest first.
 */
export function episodesOf(status, past, now) {
  const quiet = status.quiet_seconds * SECOND;
  const rows = past.rows.flatMap((row) => barOf(row, now)).sort((a, b) => a.start - b.start);
  const { bars = [], mutes = [] } = Object.groupBy(rows, ({ row }) => (MUTE_TYPES.has(row.type) ? "mutes" : "bars"));
  const windows = markLulls(bars, quiet, now);
  const blank = { bars: [], windows: [], notices: [], mutes: [] };
  /** @type {Episode[]} */
  const pieces = [
    ...bars.map((bar) => ({ ...blank, start: bar.start, end: bar.end, bars: [bar] })),
    ...mutes.map((mute) => ({ ...blank, start: mute.start, end: mute.start, mutes: [mute] })),
    ...windows.map((window) => ({ ...blank, start: window.start, end: window.end, windows: [window] })),
    ...past.notices.toReversed().map((notice) => {
      const time = Date.parse(notice.time);
      return { ...blank, start: time, end: time, notices: [notice] };
    }),
  ];

  /** @type {Episode[]} */
  const episodes = [];
  for (const piece of pieces.sort((a, b) => a.start - b.start)) {
    let episode = episodes.at(-1);
    if (!episode || (piece.start - episode.end > EPISODE_GAP && !isLateNewsOf(episode, piece))) {
      episode = { start: piece.start, end: piece.end, bars: [], windows: [], notices: [], mutes: [] };
      episodes.push(episode);
    }
    episode.end = Math.max(episode.end, piece.end);
    episode.bars.push(...piece.bars);
    episode.windows.push(...piece.windows);
    episode.notices.push(...piece.notices);
    episode.mutes.push(...piece.mutes);
  }
  return episodes;
}

/**
 * A late event can move an episode's start or join two, so one is chosen by a time and not by its number.
 * @param {Episode[]} episodes Oldest first.
 * @param {number} moment NaN for the newest.
 * @returns {{index: number, isNear: boolean}} The nearest episode, and whether the moment belongs to it.
 */
export function episodeAt(episodes, moment) {
  if (Number.isNaN(moment)) return { index: episodes.length - 1, isNear: true };
  const distances = episodes.map(({ start, end }) => Math.max(start - moment, moment - end, 0));
  const least = Math.min(...distances);
  return { index: distances.indexOf(least), isNear: least <= EPISODE_GAP };
}

/**
 * Events can come a day late, and then so does the first notice of their operations.
 * @param {Episode} episode
 * @param {Episode} piece
 * @returns {boolean}
 */
function isLateNewsOf({ bars, notices }, piece) {
  const told = piece.notices.flatMap((notice) => notice.operations);
  return notices.length === 0 && told.some(({ id }) => bars.some((bar) => bar.row.id === id));
}

/**
 * @param {Row} row
 * @param {number} now
 * @returns {Bar[]} None if no time of it is known.
 */
function barOf(row, now) {
  const began = row.started ?? row.ended;
  if (!began) return [];
  const start = Date.parse(began);
  const end = row.outcome === "running" ? now : Date.parse(row.ended ?? began);
  return [{ row, start, end: Math.max(start, end), origin: originOf(row), lull: null }];
}

/**
 * @param {Row} row
 * @returns {Bar["origin"]}
 */
function originOf({ actor, actor_kind }) {
  if (actor_kind === "google") return "google";
  return actor ? "caller" : "unknown";
}

/**
 * Finds the stretches in which nothing ran, and notes each on the bar that ended it.
 * @param {Bar[]} bars In order of start.
 * @param {number} quiet
 * @param {number} now
 * @returns {QuietWindow[]} The window that each stretch opened.
 */
function markLulls(bars, quiet, now) {
  const work = bars.filter((bar) => bar.row.outcome !== "rejected");
  /** @type {QuietWindow[]} */
  const windows = [];
  let start = work[0]?.end;
  if (start === undefined) return windows;
  for (const bar of work) {
    if (bar.start > start) {
      bar.lull = bar.start - start;
      windows.push({ start, end: start + Math.min(bar.lull, quiet), outcome: bar.lull < quiet ? "broken" : "passed" });
    }
    start = Math.max(start, bar.end);
  }
  if (work.every((bar) => bar.row.outcome !== "running")) {
    windows.push({ start, end: start + quiet, outcome: start + quiet > now ? "open" : "passed" });
  }
  return windows;
}
