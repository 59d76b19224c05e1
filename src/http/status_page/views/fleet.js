// The list of targets, and the filters above it.

/** @import {Status} from "../data/api.js" */
/** @import {Child} from "../dom.js" */
import { PHASES } from "../data/fleet.js";
import { h } from "../dom.js";
import { linkTo, place } from "../place.js";
import { showAge } from "../time.js";

/**
 * @param {Status[]} statuses Those that pass every filter but the phase.
 * @returns {Child[]}
 */
export function phaseButtons(statuses) {
  const byPhase = Object.groupBy(statuses, (status) => status.phase);
  const button = (/** @type {string} */ phase, /** @type {number} */ count) =>
    h(
      count > 0 ? "button" : "button.none",
      {
        type: "button",
        "data-key": phase,
        "data-action": "phase",
        "data-phase": phase,
        "aria-pressed": String(place.phase === phase),
      },
      h("b", {}, count.toLocaleString()),
      ` ${phase || "in all"}`,
    );
  return [button("", statuses.length), ...PHASES.map((phase) => button(phase, byPhase[phase]?.length ?? 0))];
}

/**
 * @param {Status[]} statuses
 * @returns {Child[]}
 */
export function projectOptions(statuses) {
  const projects = [...new Set(["", place.project, ...statuses.map((status) => status.project)])].sort();
  return projects.map((project) => h("option", { value: project, "data-key": project }, project || "All projects"));
}

/**
 * @param {Status[]} statuses
 * @param {{top: number, around: number}} reach How many rows to draw at the top, and on each side of the selected one.
 * @returns {Child[]}
 */
export function fleetList(statuses, reach) {
  const isFiltered = place.phase || place.project || place.kind || place.q;
  if (statuses.length === 0) {
    const why = isFiltered ? "No target matches." : "No targets yet. They appear with their first event or sweep.";
    const clear = isFiltered && h("button", { type: "button", "data-action": "clear" }, "Clear the filters");
    return [h("div.empty", {}, h("p", {}, why), clear)];
  }
  const selected = statuses.findIndex((status) => status.target === place.target);
  const from = Math.max(selected - reach.around, reach.top);
  const to = Math.max(selected < 0 ? 0 : selected + reach.around + 1, reach.top);
  const items = [
    ...statuses.slice(0, reach.top).map(row),
    from > reach.top && gap("top", from - reach.top),
    ...statuses.slice(from, to).map(row),
    to < statuses.length && gap(from > reach.top ? "around" : "top", statuses.length - to),
  ];
  return [h("ul", {}, items)];
}

/**
 * @param {"top" | "around"} part The part of the list that it extends.
 * @param {number} count
 * @returns {HTMLElement}
 */
function gap(part, count) {
  const attributes = { type: "button", "data-action": "more", "data-key": part };
  return h("li", { "data-key": part }, h("button.more", attributes, `Show more (${count.toLocaleString()} left out)`));
}

/**
 * @param {Status} status
 * @returns {HTMLElement}
 */
function row(status) {
  const { target, phase } = status;
  const warnings = status.warnings.length;
  return h(
    "li",
    { "data-key": target },
    h(
      "a.row",
      { href: linkTo({ target, at: "" }), "data-phase": phase, "aria-current": target === place.target },
      h("strong.name", {}, status.name),
      h("span.state", {}, h("span.badge", {}, status.muted ? `${phase}, muted` : phase)),
      h("span.where", {}, `${status.kind === "mig" ? "group · " : ""}${status.project} · ${status.location}`),
      h("span.age", {}, showAge(status.since)),
      phase !== "ready" && phase !== "deleted" && h("span.summary", {}, status.summary),
      phase === "ready" && warnings > 0 && h("span.summary", {}, `Warning: ${status.warnings[0]?.summary}`),
    ),
  );
}
