// The filters, and the keys that work everywhere.

const cellKeys = readJson("cell-keys");
const cellPickers = ["model", "dataset", "strategy"].map(byId);
const cells = [];
const grid = new Grid();

// Each picker offers only what was run under the choices before it.
function pickedCell() {
  let keys = cellKeys;
  cellPickers.forEach((picker, level) => {
    const names = [...new Set(keys.map((key) => key[level]))];
    const name = names.includes(picker.value) ? picker.value : names[0];
    picker.replaceChildren(...names.map((one) => new Option(one, one, false, one === name)));
    keys = keys.filter((key) => key[level] === name);
  });
  const index = cellKeys.indexOf(keys[0]);
  return (cells[index] ??= readCell(index));
}

function refresh() {
  const { columns, queries } = pickedCell();
  const [difficulty, fault, order, search] = ["difficulty", "fault", "order", "search"].map((id) => byId(id).value);
  const text = search.trim().toLowerCase();
  const shown = queries
    .filter((query) => !difficulty || query.difficulty === difficulty)
    .filter((query) => !fault || query.trials.some((trial) => trial.verdict === fault))
    .filter((query) => query.searchable.includes(text))
    .sort((one, other) => order * (one.positive.length - other.positive.length));
  const noun = queries.length === 1 ? "query" : "queries";
  byId("status").textContent = `${number(shown.length)} of ${number(queries.length)} ${noun}`;
  grid.show(columns, shown);
}

byId("filters").oninput = refresh;
document.onkeydown = (event) => {
  const searching = event.target === byId("search");
  if (event.key === (searching ? "Enter" : "Escape")) grid.focus();
  else if (event.key === "/" && !searching) byId("search").focus();
  else return;
  event.preventDefault();
};
byId("legend").append(...Object.keys(SYMBOLS).map(badge));
refresh();
