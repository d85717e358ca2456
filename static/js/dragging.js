// Dragging a response onto another, or onto the row that shows the order, by mouse, pen or finger.

const THRESHOLD = 6; // pixels; less is a click

function dropAt(event, source) {
  const under = document.elementFromPoint(event.clientX, event.clientY);
  const element = under?.closest("[data-response]");
  if (!element) return under?.closest(".order") ? { element: under.closest(".order"), where: "end" } : null;
  if (element.dataset.response === source.dataset.response) return null;
  const box = element.getBoundingClientRect();
  const isStacked = getComputedStyle(element.parentElement).flexDirection === "column";
  const along = isStacked ? (event.clientY - box.top) / box.height : (event.clientX - box.left) / box.width;
  return { element, where: ["before", "tie", "after"][Math.min(2, Math.floor(3 * along))] };
}

export function allowDragging(item, { chipFor, onDrop }) {
  item.addEventListener("pointerdown", (start) => {
    const source = start.target.closest(".response > header, .order .chip")?.closest("[data-response]");
    if (!source || start.button || start.target.closest("button, select")) return;
    const response = Number(source.dataset.response);
    const ghost = chipFor(response);
    const listening = new AbortController();
    const listen = (type, handler) => document.addEventListener(type, handler, { signal: listening.signal });
    let drop = null;

    function finish() {
      listening.abort();
      ghost.remove();
      source.classList.remove("dragged");
      drop?.element.removeAttribute("data-drop");
    }

    listen("pointermove", (event) => {
      if (!ghost.isConnected && Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < THRESHOLD) return;
      ghost.classList.add("ghost");
      Object.assign(ghost.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
      item.append(ghost);
      source.classList.add("dragged");
      drop?.element.removeAttribute("data-drop");
      drop = dropAt(event, source);
      drop?.element.setAttribute("data-drop", drop.where);
    });
    listen("pointercancel", finish);
    listen("pointerup", () => {
      finish();
      if (drop) onDrop(response, drop.where, Number(drop.element.dataset.response));
    });
  });
}
