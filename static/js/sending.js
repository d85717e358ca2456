// Getting work to the server, and keeping it in the browser until it has arrived.

import { alert } from "./view.js";

const TIMEOUT = 20_000;
const FIRST_PAUSE = 300;
const LONGEST_PAUSE = 4_000;

const stage = document.getElementById("stage");
export const project = stage.dataset.project;

// Sends until the server has said yes or no; every action is safe to repeat. Gives the reply's status and text.
export async function deliver(path, body) {
  for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    try {
      const reply = await fetch(project + path, {
        method: "POST",
        headers: { "Content-Type": "application/json", Accept: "text/html, application/json" },
        body: JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
        signal: AbortSignal.timeout(TIMEOUT),
      });
      const text = await reply.text();
      if (reply.status < 500 && reply.status !== 401) {
        const isJson = reply.headers.get("Content-Type") === "application/json";
        alert(reply.ok ? null : "refused", !reply.ok && (isJson ? JSON.parse(text).detail : text.slice(0, 300)));
        return { ok: reply.ok, status: reply.status, text };
      }
      alert(reply.status === 401 ? "signed-out" : "offline");
    } catch {
      alert("offline");
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

// Unsent work of this user in this project, by lease.
export function drafts(kind) {
  const prefix = `rankwell:${kind}:${stage.dataset.owner}:`;
  return {
    leases: () => Object.keys(localStorage).filter((key) => key.startsWith(prefix)).map((key) => Number(key.slice(prefix.length))),
    get: (lease) => JSON.parse(localStorage.getItem(prefix + lease)),
    set: (lease, draft) => localStorage.setItem(prefix + lease, JSON.stringify(draft)),
    drop: (lease) => localStorage.removeItem(prefix + lease),
  };
}
