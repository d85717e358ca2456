// Keys. Each control names its own in `data-key`, and pressing that key is a click on it.

const NAMED = { Enter: "Enter", NumpadEnter: "Enter", ArrowLeft: "left", ArrowRight: "right", Backspace: "back" };

// Digits go by their place on the keyboard, since Shift and some layouts change what they type. So do letters where
// the layout or an input method gives no Latin one.
function keyOf(event) {
  if (event.key === "?" || event.key === "？") return "?";
  if (/^[a-z]$/i.test(event.key)) return event.key.toUpperCase();
  if (/^Numpad\d$/.test(event.code)) return /^\d$/.test(event.key) ? event.key : undefined; // without Num Lock, arrows
  return NAMED[event.code] ?? /^(?:Digit|Key)(\w)$/.exec(event.code)?.[1];
}

function click(key, shiftKey) {
  const control = document.querySelector(`[data-key="${key}"], [data-other-key="${key}"]`);
  if (!control || control.disabled || control.closest("[inert]")) return false;
  if (control.matches("textarea")) control.focus();
  else control.dispatchEvent(new MouseEvent("click", { bubbles: true, shiftKey }));
  return true;
}

function scroll({ key, shiftKey }) {
  const screens = { ArrowDown: 0.15, ArrowUp: -0.15, PageDown: 0.85, PageUp: -0.85, " ": shiftKey ? -0.85 : 0.85 }[key];
  const long = [...document.querySelectorAll(".response > .body")].filter((body) => body.scrollHeight > body.clientHeight);
  if (screens) for (const body of long) body.scrollBy(0, screens * body.clientHeight);
  return screens && long.length;
}

let clickedList = null;
document.addEventListener("pointerdown", (event) => (clickedList = event.target.closest("select")));
document.addEventListener("focusout", (event) => event.target === clickedList && (clickedList = null));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const target = event.target.closest("dialog") ? document.body : event.target; // a closed one keeps the focus for a frame
  const key = keyOf(event);
  if (target === document.body && scroll(event)) return event.preventDefault();
  if (target === clickedList) {
    clickedList.blur(); // or the digit that picks a response would change the rating
  } else if (target.matches("textarea, select")) {
    if (event.key === "Escape") target.blur();
    if (key !== "Enter" || event.shiftKey) return;
    target.blur();
    event.preventDefault();
  } else if (key === "Enter" && target.matches("a, button, summary")) {
    if (event.repeat) event.preventDefault();
    return;
  } else if (["left", "right"].includes(key) && target.scrollWidth > target.clientWidth) {
    return; // the arrows scroll a wide table
  }
  if (key && (event.repeat || click(key, event.shiftKey))) event.preventDefault();
});

// A button that was clicked with the mouse would keep the focus, and take the Enter that is meant to submit.
document.addEventListener("click", (event) => {
  if (event.detail && !event.target.closest("dialog")) event.target.closest("button")?.blur();
}, { capture: true }); // before a dialog opens, which would give the focus back on closing
