// The page's copy of the fleet. Every status read is a billed document read, so the pace follows the fleet's size.

/** @import {Phase, Status} from "./api.js" */
import { SECOND } from "../time.js";
import { isAboutNoTarget, readStatus, readStatuses } from "./api.js";
import { fullName } from "./names.js";

/** @type {Phase[]} The most urgent first. */
export const PHASES = ["stuck", "busy", "settling", "ready", "deleted"];

/** The phases that are listed on every poll. Any change from another phase passes through one of these. */
const LIVE_PHASES = PHASES.slice(0, 3);

const SHORTEST_GAP = 2 * SECOND;
const GAP_PER_LIVE_TARGET = SECOND / 10;
const FULL_GAP_PER_TARGET = SECOND / 5;

/** If more targets than this settle between two polls, listing is quicker than asking for each. */
const LOOKUP_LIMIT = 50;

/**
 * @typedef {object} Filter
 * @property {string} phase
 * @property {string} project
 * @property {string} kind
 * @property {string} q Words that must all occur.
 */

export class Fleet {
  /** @type {Map<string, Status>} */
  #byTarget = new Map();
  /** @type {string[] | null} Sorting a large fleet is slow, so this is kept until a target's rank changes. */
  #order = null;
  /** @type {WeakMap<Status, string>} */
  #searchTexts = new WeakMap();
  #nextFullRead = 0;

  /**
   * Brings the copy up to date.
   * @returns {Promise<number>} How long to leave it before the next poll.
   */
  async poll() {
    if (Date.now() >= this.#nextFullRead || !(await this.#readLive())) await this.#readAll();
    return Math.max(SHORTEST_GAP, this.#live().length * GAP_PER_LIVE_TARGET);
  }

  /** Makes the next poll read everything. */
  expire() {
    this.#nextFullRead = 0;
  }

  /** @param {Status} status Ignored if a later one is held: answers can overtake each other. */
  put(status) {
    const held = this.#byTarget.get(status.target);
    if (held && Date.parse(held.time) > Date.parse(status.time)) return;
    this.#byTarget.set(status.target, status);
    if (held?.phase !== status.phase || held.muted !== status.muted) this.#order = null;
  }

  /**
   * @param {string} target
   * @returns {Status | undefined}
   */
  get(target) {
    return this.#byTarget.get(target);
  }

  /** @returns {Status[]} Stuck first. */
  all() {
    this.#order ??= [...this.#byTarget.values()].sort(byUrgency).map((status) => status.target);
    return this.#order.map((target) => /** @type {Status} */ (this.#byTarget.get(target)));
  }

  /**
   * @param {Filter} filter
   * @returns {Status[]}
   */
  matching({ phase, project, kind, q }) {
    const words = q.split(/\s+/).map((word) => (fullName(word) ?? word).toLowerCase());
    return this.all().filter(
      (status) =>
        (!phase || status.phase === phase) &&
        (!project || status.project === project) &&
        (!kind || status.kind === kind) &&
        words.every((word) => this.#searchText(status).includes(word) || isInFullName(word, status)),
    );
  }

  async #readAll() {
    const statuses = await readStatuses();
    const listed = new Set(statuses.map((status) => status.target));
    for (const target of this.#byTarget.keys()) if (!listed.has(target)) this.#remove(target);
    for (const status of statuses) this.put(status);
    this.#nextFullRead = Date.now() + statuses.length * FULL_GAP_PER_TARGET;
  }

  /** @returns {Promise<boolean>} False if too much has changed for this to be enough. */
  async #readLive() {
    const statuses = (await Promise.all(LIVE_PHASES.map((phase) => readStatuses(phase)))).flat();
    const listed = new Set(statuses.map((status) => status.target));
    const settled = this.#live().filter((status) => !listed.has(status.target));
    if (settled.length > LOOKUP_LIMIT) return false;
    for (const status of statuses) this.put(status);
    await Promise.all(
      settled.map(async ({ target }) => {
        try {
          this.put(await readStatus(target));
        } catch (error) {
          if (!isAboutNoTarget(error)) throw error;
          this.#remove(target);
        }
      }),
    );
    return true;
  }

  /** @param {string} target */
  #remove(target) {
    this.#byTarget.delete(target);
    this.#order = null;
  }

  /** @returns {Status[]} */
  #live() {
    return this.all().filter((status) => LIVE_PHASES.includes(status.phase));
  }

  /**
   * @param {Status} status
   * @returns {string}
   */
  #searchText(status) {
    let text = this.#searchTexts.get(status);
    if (text === undefined) {
      const labels = Object.entries(status.labels).map(([key, value]) => `${key}=${value}`);
      const problems = [...status.problems, ...status.warnings].flatMap(({ reason, cause }) => [reason, cause]);
      const { project, location, name, phase, muted, version, summary } = status;
      const shown = [project, location, name, phase, muted ? "muted" : "", version, summary];
      const waits = status.waiting_for.map(({ message }) => message);
      text = [...shown, ...labels, ...problems, ...waits].join(" ").toLowerCase();
      this.#searchTexts.set(status, text);
    }
    return text;
  }
}

/**
 * A word with no slash is not looked for there, or "cat" would find every cluster by its "locations".
 * @param {string} word
 * @param {Status} status
 * @returns {boolean}
 */
function isInFullName(word, status) {
  return word.includes("/") && status.target.toLowerCase().includes(word);
}

const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/**
 * @param {Status} a
 * @param {Status} b
 * @returns {number}
 */
function byUrgency(a, b) {
  return (
    PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) ||
    Number(a.muted) - Number(b.muted) ||
    NATURAL_ORDER.compare(a.name, b.name) ||
    NATURAL_ORDER.compare(a.target, b.target)
  );
}
