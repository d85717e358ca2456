// A one-time link. Its secret is the address's fragment, which browsers never send, so it goes up in a form.

const KEY = "rankwell:link";
// Signing in, or choosing a language, comes back here without the fragment.
if (location.hash) sessionStorage.setItem(KEY, location.hash.slice(1));

const form = document.querySelector("form[hx-post='/welcome']");
form.secret.value = sessionStorage.getItem(KEY);
htmx.process(form);
form.requestSubmit();

addEventListener("hashchange", () => location.reload()); // another link, pasted over this one
