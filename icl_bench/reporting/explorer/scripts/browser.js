// The view of a sheet: its filters, its grid and its details, all drawn from the place.

const LEGEND = [
  [{ status: "right" }, "right"],
  [{ score: 0.5 }, "partial credit: the square has the score"],
  [{ status: "wrong" }, "wrong"],
  [{ status: "unreadable" }, "unreadable: no answer found"],
  [{ status: "truncated" }, "truncated: cut off before an answer"],
  [{ status: "wrong", cutOff: true }, "cut off but graded"],
];

class Browser {
  #grid;
  #sheet;
  #filtersListed;
  #rows;
  #words;
  #trial;

  // `change` is given the parts of the place that the reader changes.
  constructor(change) {
    // Where the reader names no trial, `show` stays in this column if the filters allow.
    const sameColumn = () => ({ trial: "", near: this.#trial });
    const choose = (row, column) => {
      const trial = column === undefined ? sameColumn() : { trial: trialInColumn(row, column).key };
      change({ query: row.query.id, ...trial });
    };
    this.#grid = new Grid(choose, () => this.revealDetail());
    // A new order is chosen for what comes first in it, so the list starts there.
    byId("filters").oninput = ({ target }) => {
      change({ [target.id]: target.value, ...sameColumn(), ...(target.id === "order" && { query: "" }) });
    };
    byId("pair").oninput = ({ target }) => change({ [target.id]: target.value });
    byId("to-list").onclick = () => this.#returnToList();
    document.onkeydown = (event) => this.#press(event);
  }

  get trial() {
    return this.#trial;
  }

  // Returns the place as it is shown: what the sheet does not have is replaced by what it has.
  show(sheet, { near, ...wanted }) {
    const place = { ...wanted, ...this.#showFilters(sheet, wanted) };
    const position = Math.max(0, this.#rows.findIndex((row) => row.query.id === place.query));
    const row = this.#rows[position];
    if (!row) {
      this.#grid.select(0, 0);
      showNoDetail();
      return { ...place, query: "" };
    }
    const trials = row.query.id === place.query ? row.query.trials : row.hits;
    const named = trials.find((trial) => trial.key === place.trial);
    this.#trial = named || nearestHit(row, near);
    this.#grid.select(position, this.#trial.column);
    showDetail(sheet, place, row.query, this.#trial, this.#words);
    byId("detail").scrollTop = 0;
    const beside = row.query.trials.some((trial) => trial.key === place.beside) ? place.beside : "";
    return { ...place, query: row.query.id, trial: this.#trial.key, beside };
  }

  // On a narrow screen the details are below the list, and so out of sight.
  revealDetail() {
    if (byId("to-list").offsetParent) byId("detail").scrollIntoView();
  }

  #returnToList() {
    byId("list").scrollIntoView({ block: "end" });
    this.#grid.focus();
  }

  #showFilters(sheet, { group, fault, order, search = "" }) {
    const faults = [...FAULTS].map(([name, { text }]) => [name, text]);
    const filters = {
      group: offer(byId("group"), [["", "all"], ...sheet.groups], group),
      fault: offer(byId("fault"), [["", "anything"], ...faults], fault),
      order: offer(byId("order"), [["", "as sampled"], ...sheet.orders], order),
      search,
    };
    if (byId("search").value !== search) byId("search").value = search;
    if (sheet !== this.#sheet || addressOf(filters) !== this.#filtersListed) this.#list(sheet, filters);
    return filters;
  }

  #list(sheet, filters) {
    [this.#sheet, this.#filtersListed, this.#words] = [sheet, addressOf(filters), searchWords(filters.search)];
    this.#rows = listRows(sheet, filters, this.#words);
    let status = `${number(this.#rows.length)} of ${counted(sheet.queries.length, "query", "queries")}`;
    if (filters.fault) {
      const hits = this.#rows.reduce((sum, row) => sum + row.hits.length, 0);
      status += `, with ${counted(hits, "such reply", "such replies")}`;
    }
    byId("status").textContent = status;
    byId("explanation").textContent = sheet.explanation;
    const legend = LEGEND.filter(([trial]) => sheet.hasPartialCredit || !isPartial(trial));
    byId("legend").replaceChildren(...legend.map(([trial, text]) => badge(trial, text)));
    this.#grid.list(sheet, this.#rows, this.#words);
  }

  #press(event) {
    if (byId("browser").hidden) return;
    const searching = event.target === byId("search");
    if (event.key === (searching ? "Enter" : "Escape")) this.#grid.focus();
    else if (event.key === "/" && !searching) byId("search").focus();
    else return;
    event.preventDefault();
  }
}

// The last column stands for several trials, or for none.
function trialInColumn({ query, hits }, column) {
  const inColumn = (trial) => trial.column === column;
  return hits.find(inColumn) ?? query.trials.find(inColumn) ?? query.trials.at(-1);
}

function nearestHit({ hits }, near) {
  return (
    hits.find((trial) => trial.key === near?.key) ??
    hits.find((trial) => trial.column === near?.column) ??
    hits.find((trial) => trial.single) ??
    hits[0]
  );
}
