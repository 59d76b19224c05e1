// One target: where it stands, why, and how it got there.

/** @import {Past, Problem, Status, Waiting} from "../data/api.js" */
/** @import {Episode} from "../data/episodes.js" */
/** @import {Child} from "../dom.js" */
import { episodeAt, episodesOf } from "../data/episodes.js";
import { h } from "../dom.js";
import { NO_FILTER, linkTo, place } from "../place.js";
import { MINUTE, SECOND, now, showAge, showFull, showLength, showRecent, showRoughly } from "../time.js";
import { chart, legend } from "./chart.js";
import { eventTable } from "./events.js";

/**
 * @param {string} asked
 * @param {string} why
 * @returns {HTMLElement}
 */
export function missingView(asked, why) {
  const name = asked.split("/").findLast(Boolean) ?? asked;
  const search = linkTo({ ...NO_FILTER, target: "", at: "", q: name });
  return h(
    "div.empty",
    {},
    h("h2", {}, "Not found"),
    h("p", {}, `${why}.`),
    h("p", {}, h("a", { href: search }, `Search the fleet for “${name}”`)),
  );
}

/**
 * @param {Status} status
 * @param {Past | null} past Null until it has been read.
 * @returns {Child[]}
 */
export function targetView(status, past) {
  const unverified = "Not verified: this server judges from events alone, and never reads Google’s API.";
  return [
    heading(status),
    status.muted && muteCard(status),
    !status.verified && h("p.caveat", {}, unverified),
    h(
      "div.findings",
      {},
      status.problems.map((problem) => problemCard(problem, "problem")),
      status.warnings.map((warning) => problemCard(warning, "warning")),
      status.waiting_for.length > 0 &&
        h(
          "section.card.waiting",
          {},
          h("div.title", {}, h("h3", {}, "Waiting for"), status.verified && h("span.note", {}, readAge(status))),
          h(
            "ul",
            {},
            status.waiting_for.map((waiting) => waitingLine(waiting, status)),
          ),
        ),
    ),
    past ? history(status, past) : h("p.empty", {}, "Loading…"),
  ];
}

/**
 * @param {Status} status
 * @returns {HTMLElement}
 */
function heading(status) {
  const facts = [
    status.version,
    status.verified && readAge(status),
    ...Object.entries(status.labels).map(([key, value]) => `${key}=${value}`),
  ];
  return h(
    "header",
    { "data-phase": status.phase },
    h(
      "div.title",
      {},
      h("h2", {}, status.name),
      h("span.badge", {}, status.phase),
      h("span.note", { title: showFull(Date.parse(status.since)) }, `for ${showAge(status.since)}`),
      h(
        "span.actions",
        {},
        h("a", { href: status.links.console, target: "_blank" }, "Google Cloud console ↗"),
        status.phase !== "deleted" &&
          h("button", { type: "button", "data-action": "mute", "aria-keyshortcuts": "m" }, "Mute…"),
      ),
    ),
    h("p.path", {}, h("code", {}, status.target)),
    status.problems.length + status.waiting_for.length === 0 && h("p.lead", {}, status.summary),
    h(
      "ul.facts",
      {},
      facts.map((fact) => fact && h("li", {}, fact)),
    ),
  );
}

/**
 * @param {Status} status
 * @returns {HTMLElement}
 */
function muteCard({ mute }) {
  if (!mute) return h("section.card.mute", {}, h("h3", {}, "Muted by its label or by the policy"));
  const until = Date.parse(mute.until);
  return h(
    "section.card.mute",
    {},
    h(
      "div.title",
      {},
      h("h3", {}, mute.by ? `Muted by ${mute.by}` : "Muted"),
      h("time.note", { datetime: mute.until, title: showFull(until) }, `until ${showRecent(until, MINUTE)}`),
      h("span.actions", {}, h("button", { type: "button", "data-action": "unmute" }, "Unmute…")),
    ),
    h("p.reason", {}, mute.reason),
  );
}

/**
 * @param {Status} status
 * @returns {string}
 */
function readAge({ checked_at }) {
  return checked_at ? `read from Google ${showAge(checked_at)} ago` : "not read from Google yet";
}

/**
 * @param {Problem} problem
 * @param {"problem" | "warning"} weight
 * @returns {HTMLElement}
 */
function problemCard({ reason, cause, summary, message, hint }, weight) {
  const codes = [weight === "warning" && "warning", reason, cause !== "UNKNOWN" && cause].filter(Boolean).join(" · ");
  return h(
    `section.card.${weight}`,
    {},
    h("p.codes", {}, codes),
    h("h3", {}, summary),
    message !== summary && h("blockquote", {}, message),
    h("p.hint", {}, h("strong", {}, "What to do: "), hint),
  );
}

/**
 * @param {Waiting} waiting
 * @param {Status} status
 * @returns {HTMLElement}
 */
function waitingLine({ condition, message, until, progress, expected_end }, status) {
  const left = until ? Math.ceil((Date.parse(until) - now()) / SECOND) * SECOND : 0;
  const expected = expected_end ? Date.parse(expected_end) - now() : 0;
  const isCountdown = condition === "quiet" || condition === "soak";
  const share =
    condition === "quiet"
      ? 1 - Math.max(left, 0) / (status.quiet_seconds * SECOND)
      : progress && progress.done / progress.total;
  const notes = [
    progress && `${progress.done} of ${progress.total}`,
    expected > 0 && `${showRoughly(expected)} left`,
    left > 0 && (isCountdown ? `${showLength(left)} left` : `deadline in ${showLength(left)}`),
  ];
  return h(
    "li",
    {},
    h("span", {}, message),
    Number.isFinite(share) && h("progress", { value: String(share), "aria-label": message }),
    h("span.note", {}, notes.filter(Boolean).join(" · ")),
  );
}

/**
 * @param {Status} status
 * @param {Past} past
 * @returns {HTMLElement}
 */
function history(status, past) {
  const present = now();
  const episodes = episodesOf(status, past, present);
  const { index, isNear } = episodeAt(episodes, Date.parse(place.at));
  const episode = episodes[index];
  if (!episode) return h("p.empty", {}, "No operation or notice has been recorded for it.");

  return h(
    "section.card.history",
    {},
    h(
      "div.title",
      {},
      h("h3", {}, "Timeline"),
      h("span.note", {}, `from ${showFull(episode.start)}`),
      episodes.length > 1 &&
        h(
          "span.pager",
          {},
          turnButton("earlier", "← Earlier", episodes[index - 1]),
          h("span.note", {}, `${index + 1} of ${episodes.length}`),
          turnButton("later", "Later →", episodes[index + 1]),
        ),
    ),
    !isNear && h("p.caveat", {}, "The timeline has nothing at the time in this link. This is the nearest activity."),
    chart(status, episode, present),
    legend(),
    eventTable(status, episode),
    past.isCut && index === 0 && h("p.note", {}, "“allclear history” lists the operations before these."),
  );
}

/**
 * @param {"earlier" | "later"} way
 * @param {string} label
 * @param {Episode | undefined} episode Where it leads.
 * @returns {HTMLElement}
 */
function turnButton(way, label, episode) {
  const at = episode && new Date(episode.start).toISOString().replace(/\.\d+/, "");
  // A button that is really disabled would lose focus.
  return h(
    "button",
    { type: "button", "data-key": way, "data-action": way, "data-at": at, "aria-disabled": !at },
    label,
  );
}
