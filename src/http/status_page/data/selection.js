// What is known of the selected target beyond its status.

/** @import {Past} from "./api.js" */
/** @import {Fleet} from "./fleet.js" */
import { MINUTE, SECOND, setClock } from "../time.js";
import { isAboutNoTarget, ping, readLiveStatus, readPast, readStatus } from "./api.js";
import { fullName } from "./names.js";

const GAP = 2 * SECOND;
const LIVE_GAP = 5 * SECOND;

/** A rejected request or a late log entry adds to the past and leaves the status as it was. */
const PAST_LIFETIME = MINUTE;

export class Selection {
  /** @type {Past | null} */
  past = null;
  /** @type {string | null} Why there is no such target. */
  whyMissing = null;

  #signature = "";
  #pastExpires = 0;

  /** @param {string} asked As the address spells it. Empty if nothing is selected. */
  constructor(asked) {
    this.asked = asked;
    /** As the server spells it, once it has answered. */
    this.target = fullName(asked) ?? "";
    if (asked && !this.target) this.whyMissing = `“${asked}” is not the full name of a cluster or a group`;
  }

  /**
   * Reads the status, and the past only if the status suggests that it has changed.
   * @param {Fleet} fleet
   * @returns {Promise<number>} How long to leave it before the next poll.
   */
  async poll(fleet) {
    if (!this.target) {
      // A large fleet is polled too seldom to show that the server has gone.
      await ping();
      return GAP;
    }
    let status;
    try {
      status = await readStatus(this.target);
    } catch (error) {
      if (!isAboutNoTarget(error)) throw error;
      this.whyMissing = error.message;
      return GAP;
    }
    [this.target, this.whyMissing] = [status.target, null];
    setClock(status.time);
    fleet.put(status);
    const signature = JSON.stringify([status.sequence, status.operations]);
    if (signature !== this.#signature || Date.now() >= this.#pastExpires) {
      this.past = await readPast(this.target);
      [this.#signature, this.#pastExpires] = [signature, Date.now() + PAST_LIFETIME];
    }
    return GAP;
  }

  /**
   * Has the server read an operation's progress from Google. That can be slow, so it is kept apart from the poll.
   * @param {Fleet} fleet
   * @returns {Promise<number>} How long to leave it before the next time.
   */
  async watch(fleet) {
    const status = fleet.get(this.target);
    if (!status?.verified || (status.phase !== "busy" && status.phase !== "stuck")) return SECOND;
    fleet.put(await readLiveStatus(status.target));
    return LIVE_GAP;
  }

  /** Makes the next poll read the past. */
  expire() {
    this.#pastExpires = 0;
  }
}
