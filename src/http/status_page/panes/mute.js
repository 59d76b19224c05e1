// The dialog that mutes a target, or ends its mute.

/** @import {Status} from "../data/api.js" */
import { writeMute } from "../data/api.js";
import { Refusal } from "../data/server.js";
import { byId, patch } from "../dom.js";

const NAME_KEY = "allclear-name";

const EFFECTS = {
  Mute: "Nobody is paged for it meanwhile. It is still judged, and an open incident stays open.",
  Unmute: "If it is still stuck, whoever is on call is told again.",
};

export class MuteDialog {
  #dialog = byId("mute", HTMLDialogElement);
  #form = byId("mute-form", HTMLFormElement);
  #fields = byId("mute-fields", HTMLFieldSetElement);
  #by = byId("mute-by", HTMLInputElement);
  #failure = byId("mute-failure", HTMLElement);
  #submit = byId("mute-submit", HTMLButtonElement);
  #onChange;
  /** Fixed when the dialog opens, since Back can change the target behind it. */
  #request = { target: "", isSent: false };

  /** @param {(status: Status) => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    byId("mute-cancel", HTMLElement).addEventListener("click", () => this.#dialog.close());
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#request.isSent) void this.#send();
    });
  }

  /**
   * @param {"Mute" | "Unmute"} verb
   * @param {Status | undefined} status
   */
  open(verb, status) {
    if (!status || status.phase === "deleted") return;
    this.#request = { target: status.target, isSent: false };
    this.#form.reset();
    this.#by.value = localStorage.getItem(NAME_KEY) ?? "";
    this.#fields.disabled = this.#fields.hidden = verb === "Unmute";
    patch(byId("mute-title", HTMLElement), [`${verb} ${status.name}`]);
    patch(byId("mute-effect", HTMLElement), [EFFECTS[verb]]);
    patch(this.#submit, [verb]);
    this.#say("", false);
    this.#dialog.showModal();
  }

  async #send() {
    const request = this.#request;
    const mute = {
      for: byId("mute-length", HTMLSelectElement).value,
      reason: byId("mute-reason", HTMLInputElement).value,
    };
    const by = this.#by.value.trim();
    localStorage.setItem(NAME_KEY, by);
    this.#say("", true);
    try {
      this.#onChange(await writeMute(request.target, this.#fields.disabled ? null : mute, by));
      if (request === this.#request) this.#dialog.close();
    } catch (error) {
      if (request !== this.#request) return;
      const { message } = /** @type {Error} */ (error);
      const isCertain = error instanceof Refusal && error.status < 500;
      this.#say(
        isCertain ? `The server refused: ${message}.` : `It may not have been done (${message}). Try again.`,
        false,
      );
      // Whoever closed it without waiting must not think that it was done.
      this.#dialog.showModal();
    }
  }

  /**
   * @param {string} failure
   * @param {boolean} isSent
   */
  #say(failure, isSent) {
    this.#request.isSent = isSent;
    this.#submit.ariaDisabled = isSent ? "true" : null;
    patch(this.#failure, [failure]);
  }
}
