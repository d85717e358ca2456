// What every page does: local times, secrets to copy, menus that close, signing out, and word of a lost connection.

import { typeset } from "./maths.js";

const clock = new Intl.DateTimeFormat(document.documentElement.lang === "en" ? undefined : document.documentElement.lang, {
  dateStyle: "medium",
  timeStyle: "short",
});

function refresh() {
  for (const time of document.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
  for (const input of document.querySelectorAll("input[data-path]")) input.value = new URL(input.value, location).href;
  for (const note of document.querySelectorAll("[data-on-loopback]")) note.hidden = !/^(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)$/.test(location.hostname);
  for (const input of document.querySelectorAll("form:has(.reply .good) [type=password]")) input.value = "";
  typeset(document.body);
}

refresh();
document.addEventListener("htmx:after:swap", refresh);

document.addEventListener("htmx:error", (event) => {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
  notice.textContent = document.body.dataset.unreachable;
  if (event.target.matches("form")) event.target.querySelector(".reply").replaceChildren(notice);
  else if (event.target.matches("[hx-get]")) event.target.replaceChildren(notice);
});

document.addEventListener("input", (event) => event.target.form?.querySelector(".reply > p.good")?.remove());

// A verdict that was given and has not arrived stays: it exists nowhere else.
function clearDrafts(keptUser) {
  for (const key of Object.keys(localStorage)) {
    const user = /^rankwell:\w+:(\d+):/.exec(key)?.[1];
    if (user && user !== keptUser && !JSON.parse(localStorage.getItem(key))?.sent) localStorage.removeItem(key);
  }
}

const { owner } = document.body.dataset;
if (owner) clearDrafts(owner.split(":")[0]); // of those who left this browser without signing out

const signOut = document.querySelector("form[action='/sign-out']");
if (signOut) {
  const otherTabs = new BroadcastChannel("rankwell:sign-out");
  signOut.addEventListener("submit", () => {
    sessionStorage.clear();
    clearDrafts();
    otherTabs.postMessage(null);
  });
  otherTabs.addEventListener("message", () => {
    sessionStorage.clear();
    location.replace("/sign-in");
  });
}

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
  const button = event.target.closest("[data-copy]");
  if (button) {
    button.previousElementSibling.select();
    // The newer clipboard API does not exist over plain HTTP.
    if (document.execCommand("copy")) button.textContent = document.body.dataset.copied;
  }
});
