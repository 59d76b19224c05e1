// The /v1 routes, and the parts of their answers that the page uses.

import { Refusal, call } from "./server.js";

/** @typedef {"stuck" | "busy" | "settling" | "ready" | "deleted"} Phase */

/**
 * @typedef {object} Problem
 * @property {string} reason
 * @property {string} cause
 * @property {string | null} subject
 * @property {string} summary
 * @property {string} message
 * @property {string} hint
 */

/**
 * @typedef {object} Waiting
 * @property {string} condition
 * @property {string} message
 * @property {string | null} until
 * @property {{done: number, total: number} | null} progress
 * @property {string | null} expected_end
 */

/** @typedef {{until: string, by: string | null, reason: string}} Mute */

/**
 * @typedef {object} Status
 * @property {string} target
 * @property {"gke" | "mig"} kind
 * @property {string} project
 * @property {string} location
 * @property {string} name
 * @property {Phase} phase
 * @property {number} sequence
 * @property {string} time
 * @property {string} since
 * @property {string} summary
 * @property {boolean} verified
 * @property {boolean} muted
 * @property {Mute | null} [mute] Set if it was muted by hand.
 * @property {{console: string}} links
 * @property {string | null} checked_at
 * @property {string | null} version
 * @property {Record<string, string>} labels
 * @property {Problem[]} problems
 * @property {Problem[]} warnings
 * @property {Waiting[]} waiting_for
 * @property {unknown[]} operations
 * @property {number} quiet_seconds
 */

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string | null} type
 * @property {string | null} subject
 * @property {string | null} actor
 * @property {string | null} actor_kind
 * @property {string | null} started
 * @property {string | null} ended
 * @property {string} outcome
 * @property {{message: string} | null} error
 * @property {Record<string, string>} changes
 * @property {string[]} delegated_by
 */

/**
 * @typedef {object} Notice
 * @property {{id: string}[]} operations
 * @property {string} id
 * @property {string} event
 * @property {number} sequence
 * @property {string} time
 * @property {string} summary
 * @property {boolean} muted
 * @property {string} [trigger]
 */

/**
 * The newest part of a target's past.
 * @typedef {object} Past
 * @property {Row[]} rows
 * @property {Notice[]} notices
 * @property {boolean} isCut Older operations exist.
 */

/**
 * @typedef {object} Group
 * @property {string} key
 * @property {number} count
 * @property {number} failures
 * @property {number | null} median_seconds
 * @property {number | null} p90_seconds
 * @property {number} stuck_seconds
 */

/**
 * @typedef {object} Report
 * @property {string} since
 * @property {string} until
 * @property {string} by
 * @property {Group[]} groups
 * @property {boolean} complete
 * @property {{project: string, since: string}[]} coverage
 */

const PAST_LIMIT = 200;

/**
 * Follows a list through its pages, until it ends or has given `limit` items.
 * @template T
 * @param {string} path Its last segment names the field that holds the items.
 * @param {Record<string, string>} query
 * @param {number} limit
 * @returns {Promise<{items: T[], isCut: boolean}>}
 */
async function list(path, query, limit) {
  const field = path.slice(path.lastIndexOf("/") + 1);
  /** @type {T[]} */
  const items = [];
  /** @type {string | undefined} */
  let token;
  do {
    const paging = { page_size: String(Math.min(limit - items.length, 1000)), ...(token && { page_token: token }) };
    /** @type {Record<string, T[]> & {next_page_token?: string}} */
    const page = await call(path, { query: { ...query, ...paging } });
    items.push(...(page[field] ?? []));
    token = page.next_page_token;
  } while (token && items.length < limit);
  return { items, isCut: Boolean(token) };
}

/**
 * @param {Phase} [phase]
 * @returns {Promise<Status[]>}
 */
export async function readStatuses(phase) {
  return (await list("targets", phase ? { phase } : {}, Infinity)).items;
}

/** The cheapest request that needs both the server and its store. */
export async function ping() {
  await call("targets", { query: { page_size: "1" } });
}

/**
 * @param {string} target
 * @returns {Promise<Status>}
 */
export function readStatus(target) {
  return call(target);
}

/**
 * @param {string} target
 * @returns {Promise<Status>}
 */
export function readLiveStatus(target) {
  return call(`${target}/live`, { takesLong: true });
}

/**
 * @param {unknown} error From reading a status.
 * @returns {error is Refusal} Whether the server knows no such target, or says that there can be none.
 */
export function isAboutNoTarget(error) {
  return error instanceof Refusal && (error.status === 404 || error.status === 400);
}

/**
 * @param {string} target
 * @returns {Promise<Past>}
 */
export async function readPast(target) {
  const [rows, notices] = await Promise.all([
    list(`${target}/operations`, {}, PAST_LIMIT),
    list(`${target}/notices`, {}, PAST_LIMIT),
  ]);
  return { rows: rows.items, notices: notices.items, isCut: rows.isCut };
}

/**
 * @param {{since: string, by: string}} query
 * @returns {Promise<Report>}
 */
export function readReport(query) {
  return call("report", { query, takesLong: true });
}

/**
 * @param {string} target
 * @param {{for: string, reason: string} | null} mute Null ends it.
 * @param {string} by Who asks. It may be empty.
 * @returns {Promise<Status>}
 */
export function writeMute(target, mute, by) {
  const who = by ? { by } : undefined;
  return call(`${target}/mute`, mute ? { method: "PUT", body: { ...mute, ...who } } : { method: "DELETE", query: who });
}
