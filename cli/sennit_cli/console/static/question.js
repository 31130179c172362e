// The card of an interrupt: an approval, or a program's own question.

import { byId, el } from "./dom.js";
import { block, revealed } from "./exact.js";

/** `respond(response)` resumes the run. In a graph or swarm, `asker` is a promise of the node's name. */
export function question({ name, reason }, respond, asker) {
  const isApproval = name === "approval" && typeof reason?.tool === "string" && "input" in reason;
  const text = el("input", { ariaLabel: "Your answer", placeholder: isApproval ? "Why not? (optional)" : "Or type an answer" });
  const card = el("fieldset.approval");
  const button = (spec, label, response) => {
    const onclick = () => {
      card.disabled = true;
      byId("prompt").focus();
      respond(response()).finally(() => (card.disabled = false));
    };
    return el(spec, { onclick }, label);
  };
  // A program's own interrupt decides what counts as consent; "y" is what most of them look for.
  const buttons = isApproval
    ? [button("button.primary", "Approve", () => true), button("button", "Deny", () => ({ approved: false, reason: text.value || undefined }))]
    : [button("button.primary", "Approve", () => "y"), button("button", "Deny", () => "n"), button("button", "Answer", () => text.value)];
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || !(isApproval || text.value)) return;
    event.preventDefault(); // Or the key would go on to the message box, which gets the focus.
    buttons.at(-1).click();
  };
  const legend = el("legend", {}, isApproval ? ["Allow ", el("code", {}, revealed(reason.tool)), "?"] : revealed(name));
  asker?.then((node) => node && legend.append(" ", el("span.asker", {}, `asked by ${revealed(node)}`)));
  const shown = isApproval ? reason.input : reason;
  card.append(legend, ...(shown == null ? [] : [block(shown)]), el("div.actions", {}, buttons, text));
  return card;
}
