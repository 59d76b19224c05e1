// The filters and the list of targets.

/** @import {Fleet} from "../data/fleet.js" */
/** @import {Place} from "../place.js" */
import { byId, patch } from "../dom.js";
import { go, place } from "../place.js";
import { fleetList, phaseButtons, projectOptions } from "../views/fleet.js";

/** Drawing only so many rows is what keeps a large fleet quick. */
const ROWS_AT_ONCE = 100;
const NEIGHBOURS = 10;

/** @type {(keyof Place)[]} */
const FILTERS = ["phase", "project", "kind", "q"];

export class FleetPane {
  query = byId("query", HTMLInputElement);
  list = byId("fleet", HTMLElement);
  #project = byId("project", HTMLSelectElement);
  #kind = byId("kind", HTMLSelectElement);
  #fleet;
  /** How many rows are drawn at the top, and on each side of a selected row that is further down. */
  #reach = { top: ROWS_AT_ONCE, around: NEIGHBOURS };
  /** The target whose row was last scrolled into view. */
  #revealed = "";
  /** The search as last typed. Typing on from it is the same step for Back. */
  #typed = "";

  /** @param {Fleet} fleet */
  constructor(fleet) {
    this.#fleet = fleet;
    this.query.addEventListener("input", () => {
      const isSameStep = this.#typed !== "" && this.#typed === place.q;
      this.#typed = this.query.value;
      go({ q: this.#typed }, isSameStep ? "amend" : "step");
    });
    this.query.addEventListener("blur", () => (this.#typed = ""));
    this.#project.addEventListener("change", () => go({ project: this.#project.value }));
    this.#kind.addEventListener("change", () => go({ kind: this.#kind.value }));
  }

  /** @param {Place} left */
  arrive(left) {
    if (FILTERS.some((name) => left[name] !== place[name])) {
      this.#reach = { top: ROWS_AT_ONCE, around: NEIGHBOURS };
      this.list.scrollTop = 0;
    }
    patch(this.#project, projectOptions(this.#fleet.all()));
    if (this.query.value !== place.q) this.query.value = place.q;
    this.#project.value = place.project;
    this.#kind.value = place.kind;
  }

  draw() {
    const inAnyPhase = this.#fleet.matching({ ...place, phase: "" });
    const matching = inAnyPhase.filter(({ phase }) => !place.phase || phase === place.phase);
    patch(byId("phases", HTMLElement), phaseButtons(inAnyPhase));
    patch(this.#project, projectOptions(this.#fleet.all()));
    patch(this.list, fleetList(matching, this.#reach));
    const row = this.#revealed !== place.target && this.#rowOf(place.target);
    if (row) row.scrollIntoView({ block: "nearest" });
    if (row || !place.target) this.#revealed = place.target;
  }

  /** @param {"top" | "around"} part */
  showMore(part) {
    this.#reach[part] += ROWS_AT_ONCE;
    this.draw();
  }

  /**
   * @param {1 | -1} step
   * @param {"step" | "amend"} how
   */
  move(step, how) {
    const matching = this.#fleet.matching(place);
    const index = matching.findIndex((status) => status.target === place.target) + step;
    const next = matching[Math.max(index, 0)];
    if (next && next.target !== place.target) go({ target: next.target, at: "" }, how);
    this.focusRow(place.target);
  }

  /** @param {string} target If it has no row, the first one gets the focus. */
  focusRow(target) {
    (this.#rowOf(target) ?? this.list.querySelector("a"))?.focus();
  }

  /**
   * @param {string} target
   * @returns {HTMLElement | null}
   */
  #rowOf(target) {
    return this.list.querySelector(`[data-key="${CSS.escape(target)}"] a`);
  }
}
