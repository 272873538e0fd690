// Moves between cells and views. The wish is what the reader has chosen, and the place is as much of it as this cell
// has. The wish outlives a cell that cannot meet it, so a filter or a strategy is still there in the next one.

const sheets = new Map();
const browser = new Browser(change);
let wish = {};
let place = {};

function showTabs(cell, current) {
  const tab = (view) => {
    const href = addressOf({ ...wish, ...keyOf(cell), view: view.name });
    const attributes = { href, "data-view": view.name, "aria-current": view === current ? "page" : false };
    return element("a", attributes, view.title);
  };
  const hadFocus = byId("tabs").contains(document.activeElement);
  const views = cell.views.filter((view) => !view.isHidden || view === current);
  byId("tabs").replaceChildren(...views.map(tab));
  if (hadFocus) byId("tabs").children[views.indexOf(current)].focus();
}

// Returns the view that it shows.
function show(wanted) {
  const cell = nearestCell(wanted, [...LEVELS, "view"]);
  const view = viewLike(cell, wanted.view) ?? cell.views[0];
  const source = byId(view.id);
  const isPage = source instanceof HTMLTemplateElement;
  showPickers(cell);
  showTabs(cell, view);
  document.title = `${view.title}: ${cell.dataset}, ${cell.strategy}, ${cell.model}`;
  byId("browser").hidden = isPage;
  byId("page").replaceChildren(...(isPage ? [source.content.cloneNode(true)] : []));
  place = { ...keyOf(cell), view: view.name };
  if (!isPage) {
    if (!sheets.has(view)) sheets.set(view, readSheet(source.textContent, byId(view.shared)?.textContent));
    place = browser.show(sheets.get(view), { ...wanted, ...place });
  }
  writeAddress(place);
  return view;
}

// An address is a wish of its own. What the file lacks of it is named, and then forgotten.
function openAddress() {
  const wanted = (wish = placeOf(location.hash));
  const view = show(wanted);
  const isFound = showNotice(wanted, place, view);
  wish = { ...place, query: wanted.query === place.query ? place.query : "" };
  return isFound;
}

function follow() {
  if (openAddress() && wish.query) browser.revealDetail();
}

// Within a sheet.
function change(changes) {
  wish = { ...wish, ...changes };
  byId("notice").textContent = "";
  show({ ...wish, ...keyOf(place), view: place.view });
}

// To another cell or tab, which is a step that Back undoes.
function move(changes, parts) {
  wish = { ...wish, ...changes, near: browser.trial };
  const cell = nearestCell(wish, parts);
  if (cell.dataset !== place.dataset) wish.query = ""; // the same id is another query there
  history.pushState(null, "");
  const view = show({ ...wish, ...keyOf(cell) });
  showNotice({ ...wish, order: "", trial: "", beside: "" }, place, view);
  scrollTo(0, 0);
}

byId("cell").oninput = ({ target }) => {
  const above = LEVELS.slice(0, LEVELS.indexOf(target.id));
  const changes = { ...Object.fromEntries(above.map((level) => [level, place[level]])), [target.id]: target.value };
  if (place.view === "overview") changes.view = ""; // it is the same in every cell
  move(changes, target.id === "strategy" ? LEVELS : ["model", "dataset", "view", "strategy"]);
};
document.onclick = (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.dataset.view) return move({ ...keyOf(place), view: link.dataset.view }, LEVELS);
  history.pushState(null, "", link.getAttribute("href")); // a link in a figure has no hash
  scrollTo(0, 0);
  follow();
};
// Back and Forward return to where the reader had scrolled. Only an address that is new has no state.
addEventListener("popstate", ({ state }) => (state ? openAddress() : follow()));
follow();
