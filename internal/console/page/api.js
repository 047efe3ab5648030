// Talks to the console, with the session that the link's key gave.
import { redraw } from "./frame.js";
import { messageOf } from "./text.js";
/** @import { Place } from "./types.js" */

export const sessionItem = "saucer.session";
/** The code with which the console closes a socket whose session is wrong. */
export const wrongSession = 4401;

export const session = () => localStorage.getItem(sessionItem) ?? "";

/** A refusal, whose message says what to do. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {unknown} error */
export const asProblem = (error) => (error instanceof Problem ? error : new Problem(0, messageOf(error)));

/** @param {string} path @param {RequestInit} init */
async function send(path, init) {
  const response = await fetch(path, { cache: "no-store", ...init }).catch(() => {
    throw new Problem(0, "The console does not answer. Check that it still runs in your terminal.");
  });
  if (response.ok || response.status === 304) return response;
  const problem = await response.json().catch(() => undefined);
  throw new Problem(response.status, problem?.detail ?? `The answer was ${response.status} ${response.statusText}.`);
}

/** @param {string} key The link's, which works once. */
export async function signIn(key) {
  const headers = { "Content-Type": "application/json" };
  const response = await send("/session", { method: "POST", headers, body: JSON.stringify({ key }) });
  localStorage.setItem(sessionItem, (await response.json()).session);
}

/**
 * Sends a request to a router: a POST if it has a body.
 * @param {string} source
 * @param {string} route What follows /v1/.
 * @param {{body?: string, signal?: AbortSignal}} [options]
 */
export function request(source, route, { body, signal } = {}) {
  const headers = new Headers({ Authorization: `Bearer ${session()}` });
  if (body) headers.set("Content-Type", "application/json");
  const method = body ? "POST" : "GET";
  return send(`/r/${encodeURIComponent(source)}/v1/${route}`, { method, headers, body, signal });
}

/**
 * Opens one of the console's streams.
 * @param {string} name
 * @param {object} hello What the first message has beside the session.
 * @param {(event: string, data: any, source: string) => void} onEvent
 * @param {(code: number) => void} onClose Is not called after `close`.
 */
export function stream(name, hello, onEvent, onClose) {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/${name}`);
  socket.onopen = () => socket.send(JSON.stringify({ session: session(), ...hello }));
  socket.onmessage = (message) => {
    const { event, data, source } = JSON.parse(message.data);
    onEvent(event, data, source);
  };
  socket.onclose = ({ code }) => onClose(code);
  return {
    /** @param {object} message */
    send(message) {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
    },
    close() {
      socket.onmessage = socket.onclose = null;
      socket.close();
    },
  };
}

/**
 * Names one server of a computer in a router's routes.
 * @param {Place} place
 * @param {string} namespace
 */
export function targetOf({ agent, root, lease, computer }, namespace) {
  const query = new URLSearchParams({ root, ...(lease && { lease }), ...(computer && { computer }) });
  return `${encodeURIComponent(agent)}/${encodeURIComponent(namespace)}?${query}`;
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Repeats a step until the signal ends it. It rests while the tab is hidden, and after a failure.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} step
 * @param {(problem: Problem) => void} onProblem
 */
export async function poll(signal, step, onProblem) {
  while (!signal.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
      continue;
    }
    try {
      await step();
    } catch (error) {
      if (signal.aborted) return;
      const problem = asProblem(error);
      onProblem(problem);
      redraw();
      await sleep([403, 501].includes(problem.status) ? 3000 : 700);
    }
  }
}
