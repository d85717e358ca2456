// The annotation page: one item after another.

import { Board } from "./board.js";
import { drafts, owner, project, sendRevisions } from "./drafts.js";
import { typeset } from "./maths.js";
import { deliver } from "./sending.js";
import { alert, offerView, setView } from "./view.js";

const LOOK_AGAIN = 10_000; // milliseconds, while there is nothing to judge
const RECOUNT = 60_000;
const RETRY = 2_000;

const stage = document.getElementById("stage");
const panel = document.getElementById("guidelines");
const undoButton = document.getElementById("undo");
const flagDialog = document.getElementById("flag");
const unsent = drafts("draft");
const undoKey = `rankwell:undo:${owner}`;
// What Undo takes back. Only the last answer: going further would give up each good verdict on the way.
let last = JSON.parse(sessionStorage.getItem(undoKey));
let board = null;
let shown = "";
let busy = false;
let tally = null;
let timer;

const get = (name) => fetch(`${project}/annotate/${name}`, { headers: { Accept: "application/json" } }).catch(() => null);

// Sends one request, with the item locked meanwhile. Gives the reply, or nothing if another is under way.
async function request(action, body) {
  if (busy) return null;
  busy = true;
  clearTimeout(timer);
  if (board) board.item.inert = true;
  const reply = await deliver(`/annotate/${action}`, body);
  busy = false;
  if (board && !reply.ok) board.item.inert = false;
  return reply;
}

// The action is in storage before it is sent, so a closed tab or a new sign-in cannot lose it.
async function finish(action, body) {
  if (busy) return;
  const { lease } = board;
  unsent.set(lease, { ...board.draft(), sent: { action, body } });
  const reply = await request(action, body);
  if (!reply.ok) return reply.status === 409 ? unsent.drop(lease) : unsent.set(lease, board.draft());
  unsent.drop(lease);
  remember("practice" in board.item.dataset ? null : { lease, ...board.draft() });
  count(action === "judge" ? 1 : 0, -1);
  show(reply.text);
  if (!board) recount(); // others have taken what was counted as left
}

async function load() {
  // Verdicts that were given and never arrived come first, then half-made ones.
  const [lease] = unsent.leases().sort((a, b) => Boolean(unsent.get(b).sent) - Boolean(unsent.get(a).sent) || a - b);
  const reply = await request("next", { lease, is_finished: Boolean(unsent.get(lease)?.sent) });
  if (!reply?.ok) return;
  show(reply.text);
  if (lease && board?.lease !== lease) {
    unsent.drop(lease); // it was dealt with: by another tab, or by a request whose reply was lost
    if (unsent.leases().length) return load();
  }
  recount();
}

async function undo() {
  const { lease, note, ratings, seconds } = last;
  const reply = await request("undo", { lease });
  if (!reply) return;
  remember(null);
  if (!reply.ok) return;
  unsent.set(lease, { note, ratings, seconds });
  show(reply.text);
  alert("undone");
  recount();
}

function show(html) {
  if (board || html !== shown) stage.innerHTML = shown = html; // redrawing a waiting page would take the focus
  const item = stage.querySelector(".item");
  if (!item) {
    board = null;
    offerView("differences", false);
    const goOn = stage.querySelector("[data-go-on]"); // under the answer to a practice item
    if (goOn) {
      typeset(stage);
      goOn.addEventListener("click", load);
      goOn.focus();
    } else timer = setTimeout(load, LOOK_AGAIN);
    return;
  }
  const lease = Number(item.dataset.lease);
  const draft = unsent.get(lease);
  board = new Board(item, draft, {
    change: (changed) => unsent.set(lease, changed),
    submit: (body) => finish("judge", body),
    skip: () => finish("skip", { lease }),
    flag: () => flagDialog.showModal(),
  });
  if (draft?.sent) finish(draft.sent.action, draft.sent.body);
  showGuidelines(item.dataset.guidelines);
}

async function showGuidelines(version) {
  if (panel.firstElementChild.dataset.version === version) return;
  const reply = await get("guidelines");
  if (!reply?.ok) return setTimeout(() => board?.item.dataset.guidelines === version && showGuidelines(version), RETRY);
  panel.innerHTML = await reply.text();
  typeset(panel);
  const exist = !panel.querySelector("[data-empty]");
  offerView("guidelines", exist);
  setView("guidelines", exist);
  if (exist) alert("guidelines");
}

function remember(answer) {
  last = answer;
  sessionStorage.setItem(undoKey, JSON.stringify(last));
  undoButton.disabled = !last;
}

function count(judged, left) {
  if (!tally) return;
  tally.judged += judged;
  if (tally.left_is_exact) tally.left = Math.max(0, tally.left + left);
  const line = document.getElementById("tally");
  line.textContent = line.dataset.text
    .replace("{judged}", tally.judged.toLocaleString())
    .replace("{left}", tally.left.toLocaleString() + (tally.left_is_exact ? "" : "+"));
}

async function recount() {
  const before = last;
  const reply = await get("progress");
  if (reply?.status === 401) return load(); // which finds that the session has ended, and clears the page
  if (!reply?.ok) return;
  const counted = await reply.json();
  if (busy || before !== last) return; // it may or may not include the verdict that crossed it
  tally = counted;
  count(0, 0);
}

undoButton.addEventListener("click", undo);
document.getElementById("move-on").addEventListener("click", load);
flagDialog.addEventListener("submit", (event) => {
  const flag = event.target.reason.value;
  if (event.submitter.value) finish("skip", { lease: board.lease, flag });
  event.target.reset();
});
setInterval(() => document.hidden || recount(), RECOUNT);
remember(last);
load().then(sendRevisions);
