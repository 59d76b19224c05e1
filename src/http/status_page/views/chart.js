// One episode, drawn as bars per pool.

/** @import {Status} from "../data/api.js" */
/** @import {Bar, Episode, QuietWindow} from "../data/episodes.js" */
import { h } from "../dom.js";
import { DAY, MINUTE, SECOND, roundLength, showFull, showLength, showMoment } from "../time.js";
import { keeperName, said, subjectName, typeName } from "./words.js";

/** @typedef {(start: number, end?: number) => string} Placer Gives the style that puts a stretch on the axis. */

const MOST_TICKS = 7;
/** Beyond this share of the axis, a tick's label would be cut. */
const LAST_TICK = 0.96;

/** Marks closer than this share of the axis go on separate tracks, so that their labels do not collide. */
const MARK_WIDTH = 0.075;
const MOST_MARK_TRACKS = 3;

const WINDOW_WORDS = { passed: "passed", broken: "broken by the next operation", open: "running" };

/**
 * @param {Status} status
 * @param {Episode} episode
 * @param {number} now
 * @returns {HTMLElement}
 */
export function chart(status, episode, now) {
  const length = Math.max(episode.end - episode.start, 2 * SECOND);
  const from = episode.start - length * 0.02;
  const span = length * 1.1;
  const percent = (/** @type {number} */ part) => `${((100 * part) / span).toFixed(2)}%`;
  /** @type {Placer} */
  const place = (start, end) => `left: ${percent(start - from)}${end ? `; width: ${percent(end - start)}` : ""}`;

  const bySubject = Map.groupBy(episode.bars, (bar) => bar.row.subject ?? "");
  const lanes = [...bySubject].sort(([a], [b]) => Number(b === "") - Number(a === ""));
  const isLive = status.phase !== "ready" && status.phase !== "deleted" && now < from + span;
  const notices = episode.notices.map((notice) => ({
    start: Date.parse(notice.time),
    label: said(notice),
    title: notice.summary,
  }));
  const mutes = episode.mutes.map((mute) => ({
    start: mute.start,
    label: typeName(mute).toLowerCase(),
    title: mute.row.actor,
  }));
  return h(
    "div.chart",
    { role: "img", "aria-label": "Operations, quiet windows and notices over time. The table below says the same." },
    h(
      "div.backdrop",
      {},
      ticks(from, span).map(([moment, label]) => h("div.tick", { style: place(moment) }, h("span", {}, label))),
      episode.windows.map((window) => h(`div.band.${window.outcome}`, { style: place(window.start, window.end) })),
      isLive && h("div.now", { style: place(now) }),
    ),
    lanes.map(([subject, bars]) =>
      lane(
        subjectName(subject, status),
        stack(bars, Infinity).map((track) => track.map((bar) => barShape(bar, keeperName(bar, status), place))),
      ),
    ),
    lane("quiet window", [episode.windows.map((window) => windowShape(window, place))], "aside"),
    lane("notices", markTracks(notices, span, place), "aside"),
    mutes.length > 0 && lane("mutes", markTracks(mutes, span, place), "aside"),
  );
}

/** @returns {HTMLElement} */
export function legend() {
  const entries = [
    ["bar.caller", "asked for"],
    ["bar.google", "started by Google"],
    ["bar.unknown", "caller not logged"],
    ["bar.failed", "failed"],
    ["bar.rejected", "rejected"],
    ["window.broken", "quiet broken"],
    ["window.passed", "quiet passed"],
  ];
  return h(
    "ul.legend",
    { "aria-hidden": "true" },
    entries.map(([classes, words]) => h("li", {}, h(`i.${classes}`), words)),
  );
}

/**
 * @param {string} name
 * @param {HTMLElement[][]} tracks
 * @param {"subject" | "aside"} [role]
 * @returns {HTMLElement}
 */
function lane(name, tracks, role = "subject") {
  const drawn = tracks.map((shapes) => h("div.track", {}, shapes));
  return h(`div.lane.${role}`, {}, h("div.label", {}, name), h("div.tracks", {}, drawn));
}

/**
 * @param {Bar} bar
 * @param {string} keeper
 * @param {Placer} place
 * @returns {HTMLElement}
 */
function barShape(bar, keeper, place) {
  const { outcome, actor } = bar.row;
  const who = bar.origin === "google" ? `started by ${keeper}` : (actor ?? "caller not logged");
  const title = [typeName(bar), who, showFull(bar.start), `${outcome}, ${showLength(bar.end - bar.start)}`].join("\n");
  // The lane names the pool already, and bars are narrow.
  const brief = typeName(bar).replace("_NODE_POOL", "");
  const label = bar.origin === "google" ? `${keeper}: ${brief}` : brief;
  const look = ["running", "failed", "rejected"].includes(outcome) ? `.${outcome}` : "";
  return h(`div.bar.${bar.origin}${look}`, { style: place(bar.start, bar.end), title }, h("span", {}, label));
}

/**
 * @param {QuietWindow} window
 * @param {Placer} place
 * @returns {HTMLElement}
 */
function windowShape({ start, end, outcome }, place) {
  const title = `Quiet window, ${showLength(end - start)}: ${WINDOW_WORDS[outcome]}`;
  return h(`div.window.${outcome}`, { style: place(start, end), title });
}

/**
 * @param {{start: number, label: string, title: string | null}[]} marks In order of start.
 * @param {number} span
 * @param {Placer} place
 * @returns {HTMLElement[][]}
 */
function markTracks(marks, span, place) {
  const labelled = marks.map((mark) => ({ ...mark, end: mark.start + span * MARK_WIDTH }));
  return stack(labelled, MOST_MARK_TRACKS).map((track) =>
    track.map(({ start, label, title }) => h("span.mark", { style: place(start), "data-phase": label, title }, label)),
  );
}

/**
 * Spreads things that overlap over tracks.
 * @template {{start: number, end: number}} T
 * @param {T[]} items In order of start.
 * @param {number} mostTracks Beyond this they are left to overlap.
 * @returns {T[][]}
 */
function stack(items, mostTracks) {
  /** @type {T[][]} */
  const tracks = [];
  for (const item of items) {
    const free = tracks.find((track) => track.every((other) => other.end <= item.start)) ?? tracks[mostTracks - 1];
    if (free) free.push(item);
    else tracks.push([item]);
  }
  return tracks;
}

/**
 * Round moments in the reader's time zone.
 * @param {number} from
 * @param {number} span
 * @returns {[number, string][]}
 */
function ticks(from, span) {
  const step = roundLength(span / MOST_TICKS);
  const zone = new Date(from).getTimezoneOffset() * MINUTE;
  /** @type {[number, string][]} */
  const found = [];
  for (let moment = Math.ceil((from - zone) / step) * step + zone; moment < from + span * LAST_TICK; moment += step) {
    const isMidnight = (moment - zone) % DAY === 0;
    found.push([moment, showMoment(moment, isMidnight ? DAY : step)]);
  }
  return found;
}
