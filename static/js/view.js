// How the texts are shown, remembered per browser, and the page's messages.

const workplace = document.querySelector(".workplace");
const DEFAULTS = { raw: false, differences: true, guidelines: innerWidth >= 1200 };

const switchFor = (name) => document.querySelector(`[data-view="${name}"]`);

export function setView(name, on) {
  workplace.classList.toggle(`show-${name}`, on);
  switchFor(name).ariaPressed = on;
}

export function offerView(name, available) {
  switchFor(name).hidden = !available;
}

// Shows the message of that name, and hides the others.
export function alert(name, text) {
  for (const notice of document.querySelectorAll("[data-alert]")) {
    notice.hidden = notice.dataset.alert !== name;
    if (!notice.hidden && text) notice.firstElementChild.textContent = text;
  }
}

export function showSignedOut() {
  for (const part of document.querySelectorAll(".bench, .earlier")) part.remove();
  sessionStorage.clear();
  alert("signed-out");
}

for (const [name, on] of Object.entries(DEFAULTS)) {
  setView(name, JSON.parse(localStorage.getItem(`rankwell:view:${name}`) ?? on));
  switchFor(name).addEventListener("click", () => {
    if (switchFor(name).hidden) return;
    setView(name, switchFor(name).ariaPressed !== "true");
    localStorage.setItem(`rankwell:view:${name}`, switchFor(name).ariaPressed);
  });
}
document.getElementById("open-help").addEventListener("click", () => document.getElementById("help").showModal());
