// Changing a verdict that was given earlier.

import { Board } from "./board.js";
import { deliver, drafts, project } from "./sending.js";

const item = document.querySelector(".item");
const lease = Number(item.dataset.lease);
const unsent = drafts("revision");

new Board(item, unsent.get(lease) ?? Board.draftOf(JSON.parse(item.dataset.given)), {
  change: (draft) => unsent.set(lease, draft),
  async submit(body) {
    item.inert = true;
    const reply = await deliver("/history", body);
    item.inert = false;
    if (!reply.ok) return;
    unsent.drop(lease);
    location.assign(`${project}/history`);
  },
});
document.getElementById("leave").addEventListener("click", () => unsent.drop(lease));
