// Repeats a read for as long as someone is looking.

import { SECOND } from "../time.js";

const FIRST_RETRY = 2 * SECOND;
const LONGEST_RETRY = 8 * SECOND;

export class Poller {
  /** @type {unknown} Why the last read failed; null if it did not. */
  failure = null;
  /** @type {number | null} When a read last succeeded. */
  readAt = null;

  #read;
  #afterEach;
  #wake = () => {};
  #isHurried = false;

  /**
   * @param {() => Promise<number>} read Gives the gap before the next one.
   * @param {() => void} [afterEach]
   */
  constructor(read, afterEach = () => {}) {
    this.#read = read;
    this.#afterEach = afterEach;
  }

  /** Reads now, or straight after the read that is under way. */
  hurry() {
    this.#isHurried = true;
    this.#wake();
  }

  /** Never ends. Reads do not overlap, and none begins while the page is hidden. */
  async run() {
    let retry = FIRST_RETRY;
    for (;;) {
      while (document.hidden) {
        await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      }
      this.#isHurried = false;
      let gap = retry;
      try {
        gap = await this.#read();
        [this.failure, this.readAt, retry] = [null, Date.now(), FIRST_RETRY];
      } catch (error) {
        [this.failure, retry] = [error, Math.min(retry * 2, LONGEST_RETRY)];
      }
      this.#afterEach();
      if (!this.#isHurried) await this.#nap(gap);
    }
  }

  /**
   * @param {number} length
   * @returns {Promise<void>}
   */
  #nap(length) {
    return new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, length);
    });
  }
}
