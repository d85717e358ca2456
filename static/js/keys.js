// Keys. Each control names its own in `data-key`, and pressing that key is a click on it.

const NAMED = { Enter: "Enter", NumpadEnter: "Enter", ArrowLeft: "left", ArrowRight: "right", Backspace: "back" };

// Digits go by their place on the keyboard, since Shift and some layouts change what they type. So do letters where
// the layout or an input method gives no Latin one.
function keyOf(event) {
  if (event.key === "?" || event.key === "？") return "?";
  if (/^[a-z]$/i.test(event.key)) return event.key.toUpperCase();
  return NAMED[event.code] ?? /^(?:Digit|Numpad|Key)(\w)$/.exec(event.code)?.[1];
}

function click(key, shiftKey) {
  const control = document.querySelector(`[data-key="${key}"], [data-other-key="${key}"]`);
  if (!control || control.disabled || control.closest("[inert]")) return false;
  if (control.matches("textarea")) control.focus();
  else control.dispatchEvent(new MouseEvent("click", { bubbles: true, shiftKey }));
  return true;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const key = keyOf(event);
  if (event.target.matches("textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    if (key !== "Enter" || event.shiftKey) return;
    event.target.blur();
    event.preventDefault();
  } else if (key === "Enter" && event.target.matches("a, button, summary")) {
    if (event.repeat) event.preventDefault();
    return;
  } else if (["left", "right"].includes(key) && event.target.scrollWidth > event.target.clientWidth) {
    return; // the arrows scroll a wide table
  }
  if (key && (event.repeat || click(key, event.shiftKey))) event.preventDefault();
});

// A button that was clicked with the mouse would keep the focus, and take the Enter that is meant to submit.
document.addEventListener("click", (event) => {
  if (event.detail && !event.target.closest("dialog")) event.target.closest("button")?.blur();
});
