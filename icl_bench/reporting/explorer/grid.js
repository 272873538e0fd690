// The heat map. It holds one page of queries at a time, so its speed does not depend on how many there are.

const MOST_SQUARES = 3000;
const LEAP = 10;

class Grid {
  #table = byId("grid");
  #body = this.#table.tBodies[0];
  #columns = [];
  #queries = [];
  #row = 0;
  #column = 0;
  #pageStart = null;
  #square = null;

  constructor() {
    this.#body.onclick = (event) => this.#click(event.target);
    this.#body.onkeydown = (event) => this.#press(event);
    byId("previous").onclick = () => this.#turn(-1);
    byId("next").onclick = () => this.#turn(1);
  }

  show(columns, queries) {
    const demos = this.#columns[this.#column];
    const id = this.#queries[this.#row]?.id;
    const column = columns.indexOf(columns.includes(demos) ? demos : 1);
    // Under another model or strategy the same query stays chosen; a new filter or order starts from the top.
    const row = columns === this.#columns ? 0 : queries.findIndex((query) => query.id === id);
    [this.#columns, this.#queries, this.#pageStart] = [columns, queries, null];
    this.#table.setAttribute("aria-rowcount", queries.length + 1);
    this.#table.tHead.replaceChildren(this.#header());
    this.#choose(row, column);
  }

  focus() {
    this.#square?.focus({ preventScroll: true });
    this.#square?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  get #pageSize() {
    return Math.max(LEAP, Math.min(100, Math.floor(MOST_SQUARES / this.#columns.length)));
  }

  #choose(row, column) {
    this.#row = Math.max(0, Math.min(row, this.#queries.length - 1));
    this.#column = Math.max(0, Math.min(column, this.#columns.length - 1));
    const start = this.#row - (this.#row % this.#pageSize);
    const turned = start !== this.#pageStart;
    if (turned) this.#showPage(start);
    this.#mark(false);
    this.#square = this.#body.rows[this.#row - start]?.cells[this.#column + 1];
    this.#mark(true);
    const query = this.#queries[this.#row];
    showDetail(query, query?.trials[this.#column]);
    // Not scrollIntoView, which would also move the window and the place where Tab starts.
    if (turned && this.#square) byId("scroller").scrollTop = this.#square.offsetTop - byId("scroller").clientHeight / 2;
  }

  #mark(chosen) {
    this.#square?.setAttribute("aria-selected", chosen);
    this.#square?.setAttribute("tabindex", chosen ? 0 : -1);
  }

  #click(target) {
    const square = target.closest("td, th");
    if (!square) return;
    const column = square.cellIndex - 1;
    const row = this.#pageStart + square.parentElement.sectionRowIndex;
    this.#choose(row, column in this.#columns ? column : this.#column);
    this.focus();
  }

  #press(event) {
    if (event.altKey) return;
    const [row, column, far] = [this.#row, this.#column, event.ctrlKey || event.metaKey];
    const target = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [row - LEAP, column],
      PageDown: [row + LEAP, column],
      Home: far ? [0, column] : [row, 0],
      End: far ? [Infinity, column] : [row, Infinity],
    }[event.key];
    if (target) {
      this.#choose(...target);
      this.focus();
    } else if (event.key === "Enter" || event.key === " ") byId("detail").focus();
    else return;
    event.preventDefault();
  }

  #turn(pages) {
    const start = this.#pageStart + pages * this.#pageSize;
    if (start in this.#queries) this.#choose(start, this.#column);
  }

  #showPage(start) {
    const page = this.#queries.slice(start, start + this.#pageSize);
    this.#pageStart = start;
    this.#body.replaceChildren(...page.map((query, offset) => this.#line(query, start + offset)));
    byId("pager").hidden = page.length === this.#queries.length;
    byId("page").textContent = `${number(start + 1)}–${number(start + page.length)}`;
    // A truly disabled button would drop the keyboard's focus.
    byId("previous").setAttribute("aria-disabled", start === 0);
    byId("next").setAttribute("aria-disabled", start + page.length === this.#queries.length);
  }

  #header() {
    const heading = (attributes, ...children) => element("th", { scope: "col", ...attributes }, ...children);
    const demoHeading = (demos, column) => {
      const right = this.#queries.filter((query) => query.trials[column].verdict === "right").length;
      const accuracy = this.#queries.length ? `${Math.round((100 * right) / this.#queries.length)}%` : "";
      const title = demosName(demos) + (accuracy && `: ${accuracy} right`);
      return heading({ class: `demos-${demos}`, title, "aria-label": title }, demos, element("small", {}, accuracy));
    };
    return element(
      "tr",
      { "aria-rowindex": 1 },
      heading({ class: "id" }, "query", element("small", {}, "right:")),
      ...this.#columns.map(demoHeading),
      heading({ class: "count" }, "positive"),
      heading({ class: "question" }, "question"),
    );
  }

  #line(query, row) {
    const square = ({ demos, verdict }) =>
      element("td", { class: `symbol ${verdict} demos-${demos}`, "aria-label": verdict }, SYMBOLS[verdict]);
    const difficulty = query.difficulty === "neither" ? "" : query.difficulty;
    return element(
      "tr",
      { "aria-rowindex": row + 2 },
      element("th", { scope: "row", class: "id", title: query.id }, query.id),
      ...query.trials.map(square),
      element("td", { class: "count" }, `${query.positive.length} ${difficulty}`.trim()),
      element("td", { class: "question" }, query.question.slice(0, 200)),
    );
  }
}
