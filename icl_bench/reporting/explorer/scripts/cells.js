// The cells that the file holds: which one a wish comes nearest to, and the pickers that offer them.

const LEVELS = ["model", "dataset", "strategy"];
const OTHER_PICK = new Map([["best", "shortest"], ["shortest", "best"], ["cheapest", "best"]]);

const cells = JSON.parse(byId("index").textContent);

const keyOf = ({ model, dataset, strategy }) => ({ model, dataset, strategy });
const viewNamed = (cell, name) => cell.views.find((view) => view.names.includes(name));
const viewLike = (cell, name) => viewNamed(cell, name) ?? viewNamed(cell, OTHER_PICK.get(name));
const hasDecision = (cell) => Boolean(viewNamed(cell, "decision"));

// Each part of the wish, in this order, narrows the choice unless it would leave none.
function nearestCell(wish, parts) {
  let left = cells;
  for (const part of parts) {
    const fitting = left.filter((cell) => (part === "view" ? viewLike(cell, wish.view) : cell[part] === wish[part]));
    if (fitting.length) left = fitting;
  }
  return left[0];
}

// Each picker offers only what was run under the choices before it.
function showPickers(shown) {
  let offered = cells;
  for (const level of LEVELS) {
    const names = [...new Set(offered.map((cell) => cell[level]))];
    const isWorthMarking = level !== "model" && names.length > 1;
    const decided = isWorthMarking ? offered.filter(hasDecision) : [];
    const text = (name) => (decided.some((cell) => cell[level] === name) ? `${name} (has a decision)` : name);
    offer(byId(level), names.map((name) => [name, text(name)]), shown[level]);
    offered = offered.filter((cell) => cell[level] === shown[level]);
  }
}
