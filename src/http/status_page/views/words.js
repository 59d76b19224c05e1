// What the views call things.

/** @import {Notice, Status} from "../data/api.js" */
/** @import {Bar} from "../data/episodes.js" */

/**
 * @param {Notice} notice
 * @returns {string}
 */
export function said(notice) {
  return notice.event.replace("cluster-", "");
}

/**
 * @param {Bar} bar
 * @returns {string}
 */
export function typeName({ row }) {
  return row.type?.replace(/^compute\.\w+\./, "") ?? row.id;
}

/**
 * @param {Bar} bar One that Google started.
 * @param {Status} status
 * @returns {string}
 */
export function keeperName({ row }, { kind }) {
  return kind === "mig" || row.actor?.includes("@compute-system.") ? "Compute Engine" : "GKE";
}

/**
 * @param {string} subject
 * @param {Status} status
 * @returns {string}
 */
export function subjectName(subject, status) {
  return subject.replace("nodePools/", "pool ") || (status.kind === "mig" ? "group" : "cluster");
}
