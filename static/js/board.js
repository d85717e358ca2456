// One item on screen, and the verdict being formed on it.

import { allowDragging } from "./dragging.js";
import "./keys.js";
import { typeset } from "./maths.js";
import * as ranking from "./ranking.js";
import { alert, offerView } from "./view.js";

// Nobody reads an item this fast, so a press this soon was meant for the one before. Each such press extends the wait.
const TOO_SOON = 250;
const ORDINALS = { one: "st", two: "nd", few: "rd", other: "th" };
const ordinalRule = new Intl.PluralRules("en", { type: "ordinal" });
const ordinal = (n) => (document.documentElement.lang === "en" ? n + ORDINALS[ordinalRule.select(n)] : `#${n}`);

// Time counts only while the page is in view.
let hiddenFor = 0;
let hiddenAt = document.hidden ? performance.now() : null;
document.addEventListener("visibilitychange", () => {
  if (hiddenAt !== null) hiddenFor += performance.now() - hiddenAt;
  hiddenAt = document.hidden ? performance.now() : null;
});
const secondsInView = () => ((hiddenAt ?? performance.now()) - hiddenFor) / 1000;

export class Board {
  // `on` holds what to do: change(draft), submit(body), skip(), flag().
  constructor(item, draft, on) {
    this.item = item;
    this.on = on;
    this.lease = Number(item.dataset.lease);
    this.mode = item.dataset.mode;
    this.cards = [...item.querySelectorAll(".response")];
    this.ratings = [...item.querySelectorAll("select")];
    this.note = item.querySelector("textarea");
    this.places = draft?.places ?? [];
    this.allBad = draft?.allBad ?? false;
    this.strength = draft?.strength ?? null;
    this.note.value = draft?.note ?? "";
    this.ratings.forEach((select, index) => (select.value = draft?.ratings?.[index] ?? ""));
    this.began = secondsInView() - (draft?.seconds ?? 0);
    this.deafUntil = performance.now() + TOO_SOON;

    item.addEventListener("click", (event) => this.#click(event));
    item.addEventListener("input", () => on.change(this.draft()));
    if (this.mode === "pair") {
      ["left", "right"].forEach((key, index) => (this.cards[index].querySelector(".pick").dataset.otherKey = key));
    }
    if (this.mode === "rank") {
      allowDragging(item, { chipFor: (response) => this.#chip(response), onDrop: (...drop) => this.#drop(...drop) });
    }
    offerView("differences", "similar" in item.dataset);
    this.#draw();
    typeset(item);
    // Of a long conversation, the turn that the responses answer is the one to see first.
    const turns = item.querySelectorAll(".turn");
    if (turns.length > 1 || scrollY > 0) turns[turns.length - 1].scrollIntoView();
  }

  static draftOf({ ranks, best, all_bad, strength, ratings, note }) {
    return { places: ranks ? ranking.fromRanks(ranks) : best === null ? [] : [[best]], allBad: all_bad, strength, ratings, note };
  }

  draft() {
    const ratings = this.ratings.length ? this.ratings.map((select) => Number(select.value) || null) : null;
    const seconds = Math.max(0, Math.round(1000 * (secondsInView() - this.began)) / 1000);
    return { places: this.places, allBad: this.allBad, strength: this.strength, ratings, note: this.note.value, seconds };
  }

  // What has been chosen, or null if that is not yet a verdict.
  #choice() {
    if (!this.places.length) return this.allBad ? {} : null;
    if (this.mode === "best" && this.places[0].length === 1) return { best: this.places[0][0] };
    const ranks = ranking.toRanks(this.places, this.cards.length);
    return ranks && { ranks };
  }

  #click(event) {
    const enlarge = event.target.closest(".enlarge");
    if (enlarge) enlarge.ariaPressed = enlarge.ariaPressed !== "true";
    const button = event.target.closest("[data-do]");
    if (!button) return;
    if (performance.now() < this.deafUntil) {
      this.deafUntil = performance.now() + TOO_SOON;
      return;
    }
    const action = button.dataset.do;
    if (action === "skip" || action === "flag") return this.on[action]();
    const response = Number(button.closest("[data-response]")?.dataset.response);
    const isFinal = this.#act(action, response, button, event.shiftKey);
    this.#changed();
    if (isFinal) this.#submit();
  }

  // Applies an action, and says whether it leaves nothing more to ask.
  #act(action, response, button, shift) {
    const { places, mode } = this;
    const confirms = "confirms" in this.item.dataset;
    const everything = [...this.cards.keys()];
    switch (action) {
      case "pick":
        if (mode !== "rank") this.places = [[response]];
        else if (shift) this.places = ranking.tieWithLast(places, response);
        else this.places = (ranking.placed(places, response) ? ranking.without : ranking.append)(places, response);
        return mode !== "rank" && !confirms;
      case "tieWithLast":
        this.places = ranking.tieWithLast(places, response);
        return false;
      case "back":
        this.places = ranking.without(places, places.at(-1)?.at(-1));
        return false;
      case "tie": {
        const left = ranking.unplaced(places, everything.length);
        this.places = mode === "rank" && left.length ? [...places, left] : [everything];
        return mode !== "rank" && !this.#asksMoreThanStrength();
      }
      case "allBad":
        this.allBad = !this.allBad;
        return this.allBad && !shift && !places.length && !this.#asksMoreThanStrength();
      case "strength":
        this.strength = this.strength === button.dataset.strength ? null : button.dataset.strength;
        return this.strength !== null && !this.#asksMoreThanStrength();
      default:
        return true;
    }
  }

  #asksMoreThanStrength() {
    return "given" in this.item.dataset || this.ratings.length > 0 || this.note.required;
  }

  #drop(response, where, other) {
    this.places = where === "end" ? ranking.append(this.places, response) : ranking.move(this.places, response, where, other);
    this.#changed();
  }

  #changed() {
    this.#draw();
    this.on.change(this.draft());
  }

  #submit() {
    const choice = this.#choice();
    if (!choice) return;
    if (this.note.required && !this.note.value.trim()) {
      alert("note");
      this.note.focus();
      return;
    }
    const { allBad, strength, ratings, note, seconds } = this.draft();
    this.on.submit({ lease: this.lease, ...choice, all_bad: allBad, strength, ratings, note, seconds });
  }

  #chip(response) {
    const chip = Object.assign(document.createElement("span"), { className: "chip" });
    const card = this.cards[response];
    chip.dataset.response = response;
    chip.append(card.querySelector("kbd").cloneNode(true), " ", card.querySelector(".raw").textContent.slice(0, 60));
    return chip;
  }

  #draw() {
    const count = this.cards.length;
    const choice = this.#choice();
    const shown = this.mode === "rank" ? ranking.completed(this.places, count) : this.places;
    const allTied = this.places[0]?.length === count;
    const control = (action) => this.item.querySelector(`[data-do="${action}"]`);
    this.cards.forEach((card, response) => {
      const index = shown.findIndex((place) => place.includes(response));
      const isPlaced = ranking.placed(this.places, response);
      if (index < 0) delete card.dataset.place;
      else card.dataset.place = index + 1;
      card.toggleAttribute("data-implied", index >= 0 && !isPlaced);
      card.querySelector(".place").textContent = index < 0 ? "" : (shown[index].length > 1 ? "= " : "") + ordinal(index + 1);
      card.querySelector(".pick").ariaPressed = isPlaced;
      card.querySelector(".tie")?.toggleAttribute("disabled", isPlaced || !this.places.length);
    });
    this.item.querySelector(".order")?.replaceChildren(
      ...shown.flatMap((place) => place.flatMap((response, index) => [index ? "=" : "›", this.#chip(response)])).slice(1),
    );
    const hasWinner = Boolean(choice) && this.places.length > 0 && !allTied;
    for (const button of this.item.querySelectorAll("[data-strength]")) {
      button.disabled = !hasWinner;
      button.ariaPressed = hasWinner && button.dataset.strength === this.strength;
    }
    control("tie").ariaPressed = allTied;
    control("allBad").ariaPressed = this.allBad;
    control("back").disabled = !this.places.length;
    control("submit").disabled = !choice;
  }
}
