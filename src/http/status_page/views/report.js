// How long operations take, as a table with a chart in it.

/** @import {Group, Report, Status} from "../data/api.js" */
/** @import {Child} from "../dom.js" */
import { h } from "../dom.js";
import { NO_FILTER, linkTo, place } from "../place.js";
import { SECOND, roundLength, showFull, showLength } from "../time.js";

const MOST_GROUPS = 200;
const MOST_STEPS = 4;

/** @type {[string, string][]} */
const PERIODS = [
  ["1d", "the last day"],
  ["7d", "the last 7 days"],
  ["30d", "the last 30 days"],
  ["90d", "the last 90 days"],
  ["365d", "the last year"],
];

/** @returns {Child[]} */
export function viewLinks() {
  return [
    h("a", { href: linkTo({ report: "", since: "" }), "aria-current": !place.report }, "Fleet"),
    h(
      "a",
      { href: linkTo({ report: place.report || "type", target: "", at: "" }), "aria-current": !!place.report },
      "Report",
    ),
  ];
}

/**
 * @param {Status[]} statuses Their labels are what can be grouped by.
 * @param {string} chosen
 * @returns {Child[]}
 */
export function groupingOptions(statuses, chosen) {
  const labels = statuses.flatMap(({ labels }) => Object.keys(labels).map((key) => `label:${key}`));
  const groupings = new Set(["type", "target", "cause", ...labels.sort(), chosen]);
  return [...groupings].map((by) => h("option", { value: by, "data-key": by }, `by ${by.replace(":", " ")}`));
}

/**
 * @param {string} chosen A link may name one that is not on offer.
 * @returns {Child[]}
 */
export function periodOptions(chosen) {
  const periods = new Map(PERIODS);
  if (!periods.has(chosen)) periods.set(chosen, `since ${chosen}`);
  return [...periods].map(([since, words]) => h("option", { value: since, "data-key": since }, words));
}

/**
 * @param {Report} report
 * @returns {Child[]}
 */
export function reportView(report) {
  const { by, groups } = report;
  const period = periodNote(report);
  if (groups.length === 0) return [period, h("p.empty", {}, "The trail has nothing in this period.")];

  const shown = groups.slice(0, MOST_GROUPS);
  const longest = Math.max(1, ...shown.map((group) => group.p90_seconds ?? 0)) * SECOND;
  const step = roundLength(longest / MOST_STEPS);
  const steps = Math.ceil(longest / step);
  const ticks = Array.from({ length: steps }, (_, index) => h("span", {}, showLength((index + 1) * step)));
  const headings = [
    h("th.key", { scope: "col" }, by.replace("label:", "")),
    h("th.lengths", { scope: "col", "aria-label": "Chart of durations" }, h("div.axis", {}, ticks)),
    ["Median", "90th percentile", "Operations", "Failed", "Stuck for"].map((words) => h("th", { scope: "col" }, words)),
  ];
  const rows = shown.map((group) => groupRow(group, by, step * steps));
  const left = groups.length - shown.length;
  return [
    period,
    h(
      "section.card",
      {},
      h("table.groups", { style: `--steps: ${steps}` }, h("thead", {}, h("tr", {}, ...headings)), h("tbody", {}, rows)),
      h(
        "ul.legend",
        { "aria-hidden": "true" },
        h("li", {}, h("i.median"), "half took no longer"),
        h("li", {}, h("i.p90"), "nine in ten took no longer"),
      ),
      left > 0 && h("p.note", {}, `“allclear report” also lists the other ${left.toLocaleString()}.`),
    ),
  ];
}

/**
 * @param {Report} report
 * @returns {HTMLElement}
 */
function periodNote({ since, until, complete, coverage }) {
  const covered = Math.max(...coverage.map((project) => Date.parse(project.since)));
  const gap = covered > Date.parse(since) ? `is complete only from ${showFull(covered)}` : "does not cover all of it";
  return h(
    "div.period",
    {},
    h("p.note", {}, `From ${showFull(Date.parse(since))} to ${showFull(Date.parse(until))}`),
    !complete && h("p.caveat", {}, `The trail ${gap}, so operations may be missing.`),
  );
}

/**
 * @param {Group} group
 * @param {string} by
 * @param {number} axis The length that fills the chart.
 * @returns {HTMLElement}
 */
function groupRow({ key, count, failures, median_seconds, p90_seconds, stuck_seconds }, by, axis) {
  const bar = (/** @type {string} */ name, /** @type {number | null} */ seconds) =>
    seconds !== null && h(`div.${name}`, { style: `width: ${((100 * seconds * SECOND) / axis).toFixed(2)}%` });
  const length = (/** @type {number | null} */ seconds) => (seconds === null ? "–" : showLength(seconds * SECOND));
  const link = by === "target" && linkTo({ ...NO_FILTER, report: "", since: "", target: key });
  return h(
    "tr",
    { "data-key": key },
    h("th.key", { scope: "row" }, link ? h("a", { href: link }, key) : key),
    h("td.lengths", {}, h("div.scale", {}, bar("p90", p90_seconds), bar("median", median_seconds))),
    h("td", { "data-label": "median" }, length(median_seconds)),
    h("td", { "data-label": "90th percentile" }, length(p90_seconds)),
    h("td", { "data-label": "operations" }, count.toLocaleString()),
    h("td", { "data-label": "failed", "data-outcome": failures > 0 && "failed" }, failures.toLocaleString()),
    h("td", { "data-label": "stuck for" }, length(stuck_seconds || null)),
  );
}
