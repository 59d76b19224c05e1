// Requests to the server, and what they have shown of it: whether it takes our token, and whether it answers.

import { SECOND } from "../time.js";

/** @typedef {"unknown" | "needed" | "checking" | "refused" | "granted"} Access */

/** A request that takes longer is owned up to, but is left to finish. */
const SLOW = 6 * SECOND;
const PATIENCE = 20 * SECOND;
/** For a request that has the server read Google's API or a whole trail. */
const LONG_PATIENCE = 90 * SECOND;
const TOKEN_KEY = "allclear-token";

/** @type {Access} Only an answer to the token that is now held changes it. */
export let access = "unknown";

/** @type {Set<{began: number}>} */
const unanswered = new Set();

/** An error from allclear itself, not from the network or a proxy. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {string} token */
export function useToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
  access = "checking";
}

/** @returns {boolean} Whether a request that should be quick is still without its answer. */
export function isSlow() {
  return [...unanswered].some(({ began }) => performance.now() - began > SLOW);
}

/**
 * @template T
 * @param {string} path Below /v1.
 * @param {{method?: string, query?: Record<string, string>, body?: object, takesLong?: boolean}} [options]
 * @returns {Promise<T>}
 */
export async function call(path, { method = "GET", query = {}, body, takesLong = false } = {}) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const request = { began: performance.now() };
  if (!takesLong) unanswered.add(request);
  try {
    const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, {
      method,
      headers: {
        ...(token !== null && { authorization: `Bearer ${token}` }),
        ...(body && { "content-type": "application/json" }),
      },
      body: body && JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(takesLong ? LONG_PATIENCE : PATIENCE),
    });
    if (!response.headers.has("x-allclear")) throw new Error(`${response.status} from a proxy in front of allclear`);
    if (token === sessionStorage.getItem(TOKEN_KEY)) {
      access = response.status !== 401 ? "granted" : token === null ? "needed" : "refused";
    }
    const answer = await response.json();
    if (!response.ok) throw new Refusal(response.status, answer.detail ?? `status ${response.status}`);
    return answer;
  } finally {
    unanswered.delete(request);
  }
}
