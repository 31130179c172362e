// The nodes of a graph or swarm that has stopped, each with its tool calls.
// Arguments and results are only in the run's events. Once those have expired, its metrics still name the calls.

import * as api from "./api.js";
import { el } from "./dom.js";
import { Live, step } from "./live.js";
import { ToolCall } from "./transcript.js";

const EXPIRED = "The arguments and the result were kept for a day.";

export const hasNodes = (run) => run.metrics.traces.some(({ kind, path }) => kind === "node" && !path);

export class Nodes {
  /** `live` is the run as this page followed it, if it did. */
  constructor(run, live, signal) {
    this.run = run;
    this.node = el("div.nodes", {}, outline(run.metrics.traces));
    this.calls = this.load(live, signal).catch(() => []); // Without the events, the outline stays.
  }

  async load(live, signal) {
    const isCurrent = live?.isWhole && this.run.status !== "cancelled";
    if (!isCurrent) {
      // A session may hold many runs, so only those in sight, or with a question, are replayed.
      if (!this.run.interrupts.length) await inSight(this.node);
      live = new Live(() => Infinity);
      for await (const event of api.follow(this.run.id, signal)) live.apply(event);
    }
    if (!live.steps.size) return [];
    live.dropText();
    this.node.replaceChildren(...live.node.childNodes);
    return live.calls;
  }

  /** The name of the node that asks, or of those that may. */
  async asking({ reason }) {
    const owners = (await this.calls).filter(({ id, result }) => !result && id === reason?.tool_use_id).map(({ owner }) => owner);
    const latest = new Map(this.run.metrics.traces.filter(({ kind, path }) => kind === "node" && !path).map(({ name, status }) => [name, status]));
    return (owners.length ? owners : [...latest.keys()].filter((name) => latest.get(name) === "paused")).join(" or ");
  }
}

function inSight(node) {
  return new Promise((resolve) => new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && resolve()).observe(node));
}

function outline(traces) {
  const nodes = new Map(traces.filter(({ kind, path }) => kind === "node" && !path).map(({ index, name }) => [index, name]));
  return [...nodes].map(([index, name]) => {
    const spans = traces.filter(({ path }) => path.startsWith(`/${index}/`)).flatMap(({ children }) => children);
    const calls = spans.filter(({ kind, id }) => kind === "tool" && id).map(({ id, name: tool, status }) => {
      const call = new ToolCall(id, tool);
      call.finish([{ text: EXPIRED }], status === "error");
      return call.node;
    });
    return step(name, calls);
  });
}
