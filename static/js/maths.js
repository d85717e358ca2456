// Typesets formulas. KaTeX is fetched only when a text holds one.

let loading;

function load() {
  const address = (name) => new URL(`../vendor/katex/${name}`, import.meta.url);
  const style = Object.assign(document.createElement("link"), { rel: "stylesheet", href: address("katex.min.css") });
  const script = Object.assign(document.createElement("script"), { src: address("katex.min.js") });
  document.head.append(style, script);
  return new Promise((resolve, reject) => Object.assign(script, { onload: resolve, onerror: reject }));
}

export async function typeset(root) {
  const formulas = [...root.querySelectorAll("[data-math-style]:not([data-source])")];
  if (!formulas.length) return;
  for (const formula of formulas) formula.dataset.source = formula.textContent;
  try {
    if (!window.katex) await (loading ??= load());
  } catch {
    loading = undefined; // the source stays on screen, and the next item tries again
    return;
  }
  for (const formula of formulas) {
    const displayMode = formula.dataset.mathStyle === "display";
    try {
      // To LaTeX a bare % begins a comment, and to a model it is a percentage.
      katex.render(formula.dataset.source.replace(/\\.|%/gs, (piece) => (piece === "%" ? "\\%" : piece)), formula, { displayMode, strict: false, maxSize: 20 });
    } catch {
      const fence = displayMode ? "$$" : "$";
      formula.textContent = fence + formula.dataset.source + fence;
    }
  }
}
