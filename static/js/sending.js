// Sending until the server has said yes or no. Every action is safe to repeat.

import { post } from "./drafts.js";
import { alert, showSignedOut } from "./view.js";

const FIRST_PAUSE = 300; // milliseconds
const LONGEST_PAUSE = 4_000;
const NOT_FINAL = [408, 425, 429];

export async function deliver(path, body) {
  for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    try {
      const reply = await post(path, body);
      if (reply.status === 401) break;
      const text = await reply.text();
      if (reply.status < 500 && !NOT_FINAL.includes(reply.status)) {
        const isOurs = reply.headers.get("Content-Type") === "application/json";
        alert(reply.ok ? null : "refused", !reply.ok && (isOurs ? JSON.parse(text).detail : `HTTP ${reply.status}`));
        return { ok: reply.ok, status: reply.status, text };
      }
      alert("offline");
    } catch {
      alert("offline");
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  // The next to sign in may be someone else, whose session would have the verdict refused. So this page never goes on,
  // and its owner's next one sends what is in storage.
  showSignedOut();
  return new Promise(() => {});
}
