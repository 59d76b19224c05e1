// The selected target.

/** @import {Fleet} from "../data/fleet.js" */
import { Selection } from "../data/selection.js";
import { byId, h, patch } from "../dom.js";
import { go, linkTo, place } from "../place.js";
import { missingView, targetView } from "../views/target.js";

export class TargetPane {
  element = byId("target", HTMLElement);
  selection = new Selection(place.target);
  #fleet;

  /** @param {Fleet} fleet */
  constructor(fleet) {
    this.#fleet = fleet;
  }

  /** @returns {boolean} Whether the address names another target than before, and not just in another spelling. */
  arrive() {
    const { asked, target } = this.selection;
    const isSame = place.target === asked || (place.target === target && target !== "");
    if (isSame) {
      this.selection.asked = place.target;
    } else {
      this.selection = new Selection(place.target);
      this.element.scrollTop = 0;
    }
    return !isSame;
  }

  draw() {
    const { asked, target, whyMissing, past } = this.selection;
    const status = this.#fleet.get(target);
    const back = h("a.back", { href: linkTo({ target: "", at: "" }) }, "← Fleet");
    if (whyMissing) patch(this.element, [back, missingView(asked, whyMissing)]);
    else if (status) patch(this.element, [back, ...targetView(status, past)]);
    else patch(this.element, [back, asked && h("p.empty", {}, "Loading…")]);
  }

  /**
   * @param {"earlier" | "later"} way
   * @param {"step" | "amend"} how
   */
  turn(way, how) {
    const at = this.element.querySelector(`[data-action=${way}]`)?.getAttribute("data-at");
    if (at) go({ at }, how);
  }
}
