// The report. It costs a read of the whole period's trail, so it is read when it is asked for and never polled.

/** @import {Fleet} from "../data/fleet.js" */
import { readReport } from "../data/api.js";
import { byId, h, patch } from "../dom.js";
import { go, place } from "../place.js";
import { groupingOptions, periodOptions, reportView, viewLinks } from "../views/report.js";

const USUAL_PERIOD = "30d";

export class ReportPane {
  #by = byId("by", HTMLSelectElement);
  #since = byId("since", HTMLSelectElement);
  #fleet;
  /** @type {{by: string, since: string} | null} */
  #asked = null;

  /** @param {Fleet} fleet */
  constructor(fleet) {
    this.#fleet = fleet;
    this.#by.addEventListener("change", () => go({ report: this.#by.value }));
    this.#since.addEventListener("change", () => go({ since: this.#since.value }));
  }

  draw() {
    patch(byId("views", HTMLElement), viewLinks());
    const query = { by: place.report, since: place.since || USUAL_PERIOD };
    if (!query.by) this.expire();
    else if (query.by !== this.#asked?.by || query.since !== this.#asked.since) void this.#read(query);
  }

  /** Makes the next draw read it again. */
  expire() {
    this.#asked = null;
  }

  /** @param {{by: string, since: string}} query */
  async #read(query) {
    this.#asked = query;
    patch(this.#by, groupingOptions(this.#fleet.all(), query.by));
    patch(this.#since, periodOptions(query.since));
    [this.#by.value, this.#since.value] = [query.by, query.since];
    const groups = byId("groups", HTMLElement);
    patch(groups, [h("p.empty", {}, "Loading…")]);
    const view = await readReport(query).then(reportView, (/** @type {Error} */ error) => [
      h("p.empty", { role: "alert" }, `Cannot read the report (${error.message}).`),
    ]);
    if (this.#asked === query) patch(groups, view);
  }
}
