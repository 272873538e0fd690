// Moves between cells and views. Whatever the reader does changes the place, and the page is drawn from that alone.

const CELL_PICKERS = ["model", "dataset", "strategy"];

const cells = JSON.parse(byId("index").textContent);
const sheets = new Map();
const browser = new Browser((changes) => show({ ...place, ...changes }));
let place = {};

// Each picker offers only what was run under the choices before it.
function pickCell(wanted) {
  let matching = cells;
  for (const level of CELL_PICKERS) {
    const names = [...new Set(matching.map((cell) => cell[level]))];
    const picked = offer(byId(level), names.map((name) => [name, name]), wanted[level]);
    matching = matching.filter((cell) => cell[level] === picked);
  }
  return matching[0];
}

function showTabs(cellKey, views, current) {
  const tab = (view) => {
    const href = addressOf({ ...cellKey, view: view.name });
    return element("a", { href, "aria-current": view === current ? "page" : false }, view.title);
  };
  const hadFocus = byId("tabs").contains(document.activeElement);
  byId("tabs").replaceChildren(...views.map(tab));
  if (hadFocus) byId("tabs").children[views.indexOf(current)].focus();
}

function show(wanted) {
  const { views, ...cellKey } = pickCell(wanted);
  const view = views.find(({ name }) => name === wanted.view) ?? views[0];
  const source = byId(view.id);
  const isPage = source instanceof HTMLTemplateElement;
  showTabs(cellKey, views, view);
  document.title = `${view.title}: ${cellKey.dataset}, ${cellKey.strategy}, ${cellKey.model}`;
  byId("browser").hidden = isPage;
  byId("page").replaceChildren(...(isPage ? [source.content.cloneNode(true)] : []));
  place = { ...cellKey, view: view.name };
  if (!isPage) {
    if (!sheets.has(view)) sheets.set(view, readSheet(source.textContent));
    place = browser.show(sheets.get(view), { ...wanted, ...place });
  }
  writeAddress(place);
}

// Unlike a move within a view, this is a step that Back undoes.
function visit(wanted) {
  history.pushState(null, "", addressOf(wanted));
  show(wanted);
  scrollTo(0, 0);
}

// Under another model or strategy the same query stays chosen.
byId("cell").oninput = ({ target }) => {
  visit({ ...place, [target.id]: target.value, ...(target.id === "dataset" && { query: "" }) });
};
document.onclick = (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const wanted = placeOf(link.hash);
  visit(wanted);
  if (wanted.query) browser.revealDetail();
};
addEventListener("popstate", () => show(placeOf(location.hash)));
show(placeOf(location.hash));
