// A control for each of a scene's parameters.

import { make } from "./dom.js";

/**
 * @typedef {import("./messages.js").Param} Param
 * @typedef {(name: string, value: unknown) => void} Choose Null gives the parameter back to the script.
 * @typedef {{ inputs: HTMLElement[], show: (value: unknown) => void }} Control The last input has the name.
 */

/** Where the script gives no bounds, they are 0 and four times the default, or lie around a default of 0. @type {(param: Param) => Record<"min" | "max" | "step", string>} */
function sliderRange({ default: given, isInteger, min, max, step }) {
  const usual = Number(given);
  const reach = Math.max(4 * Math.abs(usual), isInteger ? 10 : usual === 0 ? 1 : 0);
  const [low, high] = [min ?? (usual > 0 ? 0 : -reach), max ?? (usual < 0 ? 0 : reach)];
  const isWhole = isInteger && Number.isInteger(low) && Number.isInteger(high) && (high - low > 1 || min === null || max === null);
  return { min: String(low), max: String(high), step: step === null ? (isWhole ? "1" : `1e${Math.floor(Math.log10(high - low || 1)) - 2}`) : String(step) };
}

/** @type {(param: Param, choose: (value: unknown) => void) => Control} */
function controlOf(param, choose) {
  const { default: usual, choices, label, min, max } = param;
  const asText = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
  if (choices) {
    const list = make("select", { onchange: () => choose(choices[list.selectedIndex]) }, ...choices.map((choice) => make("option", {}, asText(choice))));
    return { inputs: [list], show: (value) => (list.selectedIndex = choices.map(asText).indexOf(asText(value))) };
  }
  if (typeof usual === "boolean") {
    const box = make("input", { type: "checkbox", onchange: () => choose(box.checked) });
    return { inputs: [box], show: (value) => (box.checked = Boolean(value)) };
  }
  if (typeof usual === "number") {
    const slider = make("input", { type: "range", ...sliderRange(param), ariaLabel: label });
    const field = make("input", { type: "number", step: "any", required: true, min: String(min ?? ""), max: String(max ?? "") });
    slider.oninput = () => choose(Number((field.value = slider.value)));
    field.onchange = () => field.reportValidity() && choose(Number((slider.value = field.value)));
    return { inputs: [slider, field], show: (value) => (slider.value = field.value = String(value)) };
  }
  const field = make("input", { type: "text" });
  field.onchange = () => {
    try {
      field.setCustomValidity("");
      choose(typeof usual === "string" ? field.value : JSON.parse(field.value));
    } catch {
      field.setCustomValidity(`Write it like ${JSON.stringify(usual)}`);
      field.reportValidity();
    }
  };
  return { inputs: [field], show: (value) => (field.value = asText(value)) };
}

export class Controls {
  /** By all that shapes them, so that none is made again in mid-edit. @type {Map<string, { row: HTMLElement, show: (param: Param) => void }>} */
  rows = new Map();

  /** @param {HTMLElement} form @param {Choose} choose */
  constructor(form, choose) {
    this.form = form;
    this.choose = choose;
    form.onsubmit = (event) => event.preventDefault();
  }

  /** @param {Param[]} params */
  show(params) {
    const keys = params.map((param) => JSON.stringify({ ...param, value: null, isChosen: null }));
    if (keys.join() !== [...this.rows.keys()].join()) {
      this.rows = new Map(keys.map((key, index) => [key, this.rows.get(key) ?? this.rowOf(params[index])]));
      this.form.replaceChildren(make("h2", {}, "Parameters"), ...[...this.rows.values()].map(({ row }) => row));
    }
    this.form.hidden = params.length === 0;
    params.forEach((param, index) => this.rows.get(keys[index])?.show(param));
  }

  /** @param {Param} param @returns {{ row: HTMLElement, show: (param: Param) => void }} */
  rowOf(param) {
    let [latest, isTyping, timer] = [param, false, 0];
    const refresh = () => void (isTyping || timer || control.show(latest.value));
    // The engine's answers lag behind a slider, so they are shown once that rests.
    const control = controlOf(param, (value) => {
      clearTimeout(timer);
      timer = setTimeout(() => ((timer = 0), refresh()), 1000);
      this.choose(param.name, value);
    });
    const named = Object.assign(control.inputs[control.inputs.length - 1], { name: param.name, id: `param ${param.name}` });
    named.addEventListener("input", () => (isTyping = true));
    for (const kind of ["change", "blur"]) named.addEventListener(kind, () => (isTyping = false));
    const undo = make("button", { type: "button", title: "Back to the script's value", onclick: () => this.choose(param.name, null) }, "↺");
    const row = make("div", {}, make("label", { htmlFor: named.id }, param.label), ...control.inputs, undo);
    return {
      row,
      show(now) {
        if (latest.isChosen && !now.isChosen) timer = 0;
        row.classList.toggle("chosen", (latest = now).isChosen);
        refresh();
      },
    };
  }
}
