// One episode, told as a table.

/** @import {Notice, Status} from "../data/api.js" */
/** @import {Bar, Episode} from "../data/episodes.js" */
/** @import {Child} from "../dom.js" */
import { h } from "../dom.js";
import { showDate, showLength, showMoment } from "../time.js";
import { keeperName, said, subjectName, typeName } from "./words.js";

/**
 * @param {Status} status
 * @param {Episode} episode
 * @returns {HTMLElement}
 */
export function eventTable(status, episode) {
  const events = [
    ...[...episode.bars, ...episode.mutes].map((bar) => ({
      key: bar.row.id,
      time: bar.start,
      cells: operationCells(bar, status),
    })),
    ...episode.notices.map((notice) => ({ key: notice.id, time: Date.parse(notice.time), cells: noticeCells(notice) })),
  ];
  const rows = events
    .sort((a, b) => a.time - b.time)
    .reverse()
    .map(({ key, time, cells }) => h("tr", { "data-key": key }, when(time), cells));
  const headings = ["Time", "What", "Who", "Outcome"].map((words) => h("th", { scope: "col" }, words));
  return h("table.events", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));
}

/**
 * @param {number} time
 * @returns {HTMLElement}
 */
function when(time) {
  return h(
    "td.when",
    {},
    h("time", { datetime: new Date(time).toISOString() }, `${showDate(time)} ${showMoment(time)}`),
  );
}

/**
 * @param {Bar} bar
 * @param {Status} status
 * @returns {Child[]}
 */
function operationCells(bar, status) {
  const { row, lull } = bar;
  const isFollowUp = bar.origin !== "caller" && lull !== null;
  const took = row.started && bar.end > bar.start && showLength(bar.end - bar.start);
  return [
    h(
      "td.what",
      {},
      h("strong", { title: row.id }, typeName(bar)),
      row.subject && ` on ${subjectName(row.subject, status)}`,
      isFollowUp && h("p.note", {}, `Began ${showLength(lull)} after the previous operation had ended`),
      Object.entries(row.changes).map(([path, value]) => h("p.note", {}, h("code", {}, `${path} = ${value}`))),
      row.error && h("p.error", {}, row.error.message),
    ),
    h(
      "td.who",
      {},
      bar.origin === "google"
        ? h("span.own", { title: row.actor }, keeperName(bar, status))
        : (row.actor ?? "not logged"),
      row.delegated_by.map((principal) => h("p.note", {}, `for ${principal}`)),
    ),
    h("td.outcome", { "data-outcome": row.outcome }, row.outcome, took && h("span.note", {}, ` ${took}`)),
  ];
}

/**
 * @param {Notice} notice
 * @returns {Child[]}
 */
function noticeCells(notice) {
  const badge = h("span.badge", { "data-phase": said(notice) }, notice.event);
  const number = [`notice ${notice.sequence}`, notice.trigger, notice.muted && "muted"].filter(Boolean).join(", ");
  return [h("td.what", { colspan: "2" }, badge, ` ${notice.summary}`), h("td.outcome", {}, h("span.note", {}, number))];
}
