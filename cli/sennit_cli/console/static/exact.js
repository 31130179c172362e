// JSON as it was sent. What a person approves must be what runs, so no number is rounded and no character is hidden.

import { el } from "./dom.js";

const UNSEEN = /(?![ \t\n]|\r\n)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** A number that JavaScript would write otherwise, such as 1234567890123456789 or 1.0, is kept as its text. */
export function parse(text) {
  if (!JSON.rawJSON) throw new Error("This browser would round long numbers. Open the console in a newer one.");
  return JSON.parse(text, (_, value, { source }) => (typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value));
}

/** Spells out the characters that draw nothing, pass for a space or reorder text. */
export function revealed(text) {
  return text.replace(UNSEEN, (found) => {
    const code = found.codePointAt(0).toString(16).padStart(4, "0");
    return code.length > 4 ? `\\u{${code}}` : `\\u${code}`;
  });
}

/** Nodes for a text, in which right-to-left strings cannot change places with their neighbours. */
export function legible(text) {
  const parts = RIGHT_TO_LEFT.test(text) ? revealed(text).split(/("[^"\\\n]*(?:\\.[^"\\\n]*)*")/) : [revealed(text)];
  return parts.map((part, index) => (index % 2 ? el("bdi", {}, part) : part));
}

/** A `<pre>` for a value, or for a text that may hold JSON. */
export const block = (value) => el("pre.exact", { tabIndex: 0 }, legible(pretty(value)));

function pretty(value) {
  if (typeof value !== "string") return JSON.stringify(value, null, 2) ?? "";
  try {
    return /^\s*[[{]/.test(value) ? JSON.stringify(parse(value), null, 2) : value;
  } catch {
    return value;
  }
}
