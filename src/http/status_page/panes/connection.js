// What the page says of its link to the server: the sign-in form, the warning, and the time of the last read.

/** @import {Poller} from "../data/poller.js" */
import { Refusal, access, isSlow, useToken } from "../data/server.js";
import { byId, patch } from "../dom.js";
import { showRecent } from "../time.js";

const signIn = byId("sign-in", HTMLFormElement);
const token = byId("token", HTMLInputElement);

/** @param {() => void} listener Called when a token has been entered. */
export function onSignIn(listener) {
  token.addEventListener("input", () => {
    token.setCustomValidity(/^[ -~]*$/.test(token.value.trim()) ? "" : "A token holds only ASCII characters.");
  });
  signIn.addEventListener("submit", (event) => {
    event.preventDefault();
    useToken(token.value.trim());
    token.value = "";
    listener();
  });
}

/**
 * @param {Poller} fleet
 * @param {Poller} target
 * @returns {boolean} Whether there is a fleet to show.
 */
export function drawConnection(fleet, target) {
  const needsToken = access === "needed" || access === "refused";
  const isShown = access === "granted" && fleet.readAt !== null;
  const appears = needsToken && signIn.hidden;
  signIn.hidden = !needsToken;
  patch(byId("refusal", HTMLElement), [access === "refused" && "The server refused that token."]);
  if (appears) token.focus();
  byId("loading", HTMLElement).hidden = needsToken || isShown;

  const failure = [fleet.failure, target.failure].find(isTrouble);
  const why = failure
    ? `Cannot read from the server (${failure.message}).`
    : isSlow() && "The server is not answering.";
  const trouble = byId("trouble", HTMLElement);
  trouble.hidden = !why;
  patch(trouble, [why && `${why}${isShown ? " What is shown may be out of date." : ""} Still trying.`]);
  document.body.classList.toggle("stale", Boolean(why));
  patch(byId("freshness", HTMLElement), [fleet.readAt !== null && `Updated ${showRecent(fleet.readAt)}`]);
  return isShown;
}

/**
 * @param {unknown} failure
 * @returns {failure is Error}
 */
function isTrouble(failure) {
  return failure instanceof Error && !(failure instanceof Refusal && failure.status === 401);
}
