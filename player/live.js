// Follows `sprung view`: its runs, its errors, and the scene's parameters.

import { find, make } from "./dom.js";

/**
 * @typedef {{ name: string, default: unknown, value: unknown }} Param
 * @typedef {{ recording: number, progress: number | null, error: string, output: string, params: Param[] }} Status
 */

/** @type {(id: string, text: string) => void} */
function tell(id, text) {
  if (find(id).textContent !== text) find(id).textContent = text;
  if (id !== "status") find(id).hidden = text === "";
}

/** `null` resets all. @type {(change: Record<string, unknown> | null) => Promise<unknown>} */
function send(change) {
  return fetch("params", { method: "POST", body: JSON.stringify(change) }).catch(() => tell("status", "disconnected"));
}

/** @type {(param: Param) => HTMLElement} */
function control({ name, default: usual, value }) {
  const label = (/** @type {HTMLElement[]} */ ...inputs) => make("label", {}, make("span", {}, name), ...inputs);
  if (typeof usual === "boolean") {
    const box = make("input", { type: "checkbox", name, checked: Boolean(value), onchange: () => send({ [name]: box.checked }) });
    return label(box);
  }
  if (typeof usual === "number") {
    const size = Math.abs(usual) || 0.25;
    const step = String(Number.isInteger(usual) && size >= 2 && size < 1000 ? 1 : `1e${Math.floor(Math.log10(size)) - 2}`);
    const slider = make("input", { type: "range", min: String(usual < 0 ? -4 * size : 0), max: String(usual < 0 ? 0 : 4 * size), step, ariaLabel: name });
    const field = make("input", { type: "number", name, step: "any" });
    slider.value = field.value = String(value);
    slider.oninput = () => (field.value = slider.value);
    slider.onchange = field.onchange = () => field.value !== "" && send({ [name]: Number((slider.value = field.value)) });
    return label(slider, field);
  }
  const field = make("input", { type: "text", name, value: typeof usual === "string" ? String(value) : JSON.stringify(value) });
  field.onchange = () => {
    try {
      field.setCustomValidity("");
      send({ [name]: typeof usual === "string" ? field.value : JSON.parse(field.value) });
    } catch {
      field.setCustomValidity(`Write it like ${JSON.stringify(usual)}`);
      field.reportValidity();
    }
  };
  return label(field);
}

/** It goes on for as long as the page is open. @type {(show: (packed: Blob) => Promise<void>) => Promise<never>} */
export async function follow(show) {
  let [recording, layout] = [0, ""];
  const form = find("params");
  const reset = make("button", { type: "button", onclick: () => send(null).then(() => (layout = "")) }, "Reset");
  form.onsubmit = (event) => event.preventDefault();
  for (;;) {
    /** @type {Status | null} */
    const status = await fetch("status").then((response) => response.json()).catch(() => null);
    tell("status", status === null ? "disconnected" : status.progress === null ? "live" : `running, ${Math.round(100 * status.progress)}%`);
    if (status) {
      tell("error", status.error);
      tell("output", status.output);
      // Controls are made again only when the script changes them, so that none is lost in mid-edit.
      const wanted = JSON.stringify(status.params.map((param) => [param.name, param.default]));
      if (wanted !== layout && status.progress === null) {
        form.replaceChildren(make("h2", {}, "Parameters"), ...status.params.map(control), reset);
        [layout, form.hidden] = [wanted, status.params.length === 0];
      }
      const packed = status.recording === recording ? null : await fetch("recording").then((response) => (response.ok ? response.blob() : null)).catch(() => null);
      if (packed) await show(packed);
      recording = status.recording;
    }
    await new Promise((wake) => setTimeout(wake, status ? 200 : 2000));
  }
}
