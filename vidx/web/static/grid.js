// A grid that builds only the rows near the screen, so that it stays smooth over any number of items.

import { h, isShortcut } from "./dom.js";

const GAP = 12;
const CAPTION = 46;
const SPARE_ROWS = 2;

/** `draw(item, number)` makes a cell. `more()`, if given, is called when the end comes into view. */
export function grid({ draw, more, signal, cellWidth = 208, shape = 0.625 }) {
  const element = h("div.grid", { onkeydown });
  const cells = new Map();
  let items = [];
  let columns = 1;
  let width = 0;
  let step = 1;

  function measure() {
    if (!element.clientWidth) return;
    columns = Math.max(2, Math.floor((element.clientWidth + GAP) / (cellWidth + GAP)));
    width = (element.clientWidth - GAP * (columns - 1)) / columns;
    step = Math.round(width * shape) + CAPTION + GAP;
    element.style.height = `${Math.ceil(items.length / columns) * step}px`;
    for (const [number, cell] of cells) place(cell, number);
    update();
  }

  function place(cell, number) {
    const [left, top] = [(number % columns) * (width + GAP), Math.floor(number / columns) * step];
    Object.assign(cell.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${step - GAP}px` });
  }

  function update() {
    if (!width) return;
    const above = -element.getBoundingClientRect().top;
    const first = Math.max(0, Math.floor(above / step) - SPARE_ROWS) * columns;
    const end = Math.min(items.length, (Math.ceil((above + innerHeight) / step) + SPARE_ROWS) * columns);
    for (const [number, cell] of cells) {
      if ((number < first || number >= end) && !cell.contains(document.activeElement)) {
        cell.remove();
        cells.delete(number);
      }
    }
    for (let number = first; number < end; number++) cellAt(number);
    if (items.length && end === items.length) more?.();
  }

  function cellAt(number) {
    if (!cells.has(number)) {
      const cell = draw(items[number], number);
      place(cell, number);
      // In the order of the items, for the Tab key and screen readers.
      element.insertBefore(cell, cells.get(Math.min(...[...cells.keys()].filter((other) => other > number))) ?? null);
      cells.set(number, cell);
    }
    return cells.get(number);
  }

  function focused() {
    return [...cells].find(([, cell]) => cell.contains(document.activeElement))?.[0];
  }

  function focus(number, options) {
    if (width && number >= 0 && number < items.length) cellAt(number).focus(options);
  }

  function onkeydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!move || !isShortcut(event)) return;
    event.preventDefault();
    focus(focused() + move);
  }

  function show(next) {
    const had = focused();
    items = next;
    cells.clear();
    element.replaceChildren();
    measure();
    focus(had, { preventScroll: true });
  }

  const sizes = new ResizeObserver(() => requestAnimationFrame(measure));
  sizes.observe(element);
  signal.addEventListener("abort", () => sizes.disconnect());
  addEventListener("scroll", update, { signal, passive: true, capture: true });
  addEventListener("resize", update, { signal });
  element.addEventListener("advance", () => focus(focused() + 1));
  return { element, show, focus };
}
