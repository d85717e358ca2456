// Changing a verdict that was given earlier.

import { Board } from "./board.js";
import { drafts, project } from "./drafts.js";
import { deliver } from "./sending.js";

const item = document.querySelector(".item");
const lease = Number(item.dataset.lease);
const unsent = drafts("revision");
const draft = unsent.get(lease) ?? Board.draftOf(JSON.parse(item.dataset.given));
const board = new Board(item, draft, { change: (changed) => unsent.set(lease, changed), submit });

async function submit(body) {
  item.inert = true;
  unsent.set(lease, { ...board.draft(), sent: body });
  const reply = await deliver("/history", body);
  item.inert = false;
  if (!reply.ok) return unsent.set(lease, board.draft());
  unsent.drop(lease);
  location.assign(`${project}/history`);
}

if (draft.sent) submit(draft.sent);
document.getElementById("leave").addEventListener("click", () => unsent.drop(lease));
