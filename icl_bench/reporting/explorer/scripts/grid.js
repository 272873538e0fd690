// The heat map. It holds one page of queries at a time, so its speed does not depend on how many there are.

const MOST_SQUARES = 3000;
const MOST_ROWS = 100;
const LEAP = 10;

class Grid {
  #table = byId("grid");
  #body = this.#table.tBodies[0];
  #onChoose;
  #sheet;
  #rows = [];
  #words = [];
  #row = 0;
  #column = 0;
  #pageStart = null;
  #square = null;

  // `onChoose` is given a row and, unless the reader has only moved to another query, a column.
  constructor(onChoose, onClick) {
    this.#onChoose = onChoose;
    this.#body.onclick = (event) => {
      this.#click(event.target);
      onClick();
    };
    this.#body.onkeydown = (event) => this.#press(event);
    byId("previous").onclick = () => this.#turn(-1);
    byId("next").onclick = () => this.#turn(1);
  }

  list(sheet, rows, words) {
    [this.#sheet, this.#rows, this.#words, this.#pageStart] = [sheet, rows, words, null];
    this.#table.setAttribute("aria-rowcount", rows.length + 1);
    this.#table.tHead.replaceChildren(this.#header());
  }

  select(row, column) {
    [this.#row, this.#column] = [row, column];
    const start = row - (row % this.#pageSize);
    const turned = start !== this.#pageStart;
    if (turned) this.#showPage(start);
    this.#mark(false);
    this.#square = this.#body.rows[row - start]?.cells[column + 1];
    this.#mark(true);
    if (this.#square) this.#bringIntoView(turned);
  }

  focus() {
    this.#square?.focus({ preventScroll: true });
    this.#square?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  get #lastColumn() {
    return this.#sheet.columns.length - (this.#sheet.hasFurtherTrials ? 0 : 1);
  }

  get #pageSize() {
    return Math.max(LEAP, Math.min(MOST_ROWS, Math.floor(MOST_SQUARES / this.#sheet.columns.length)));
  }

  #mark(chosen) {
    this.#square?.setAttribute("aria-selected", chosen);
    this.#square?.setAttribute("tabindex", chosen ? 0 : -1);
  }

  // Not scrollIntoView, which would also move the window and the place where Tab starts.
  #bringIntoView(turned) {
    const scroller = byId("scroller");
    if (turned) scroller.scrollTop = this.#square.offsetTop - scroller.clientHeight / 2;
    const square = this.#square.getBoundingClientRect();
    const left = this.#square.parentElement.cells[0].getBoundingClientRect().right;
    const right = scroller.getBoundingClientRect().left + scroller.clientWidth;
    if (square.left < left) scroller.scrollLeft -= left - square.left;
    else if (square.right > right) scroller.scrollLeft += square.right - right;
  }

  #click(target) {
    const cell = target.closest("td, th");
    if (!cell) return;
    const row = this.#rows[this.#pageStart + cell.parentElement.sectionRowIndex];
    this.#onChoose(row, cell.matches(".symbol") ? cell.cellIndex - 1 : undefined);
    this.focus();
  }

  #press(event) {
    if (event.altKey) return;
    const far = event.ctrlKey || event.metaKey;
    const ends = { Home: -Infinity, End: Infinity };
    const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -LEAP, PageDown: LEAP, ...(far && ends) }[event.key];
    const across = { ArrowLeft: -1, ArrowRight: 1, ...ends }[event.key];
    if (down) this.#onChoose(this.#rows[clamp(this.#row + down, this.#rows.length - 1)]);
    else if (across) this.#onChoose(this.#rows[this.#row], clamp(this.#column + across, this.#lastColumn));
    else if (event.key === "Enter" || event.key === " ") byId("detail").focus();
    else return;
    if (down || across) this.focus();
    event.preventDefault();
  }

  #turn(pages) {
    const row = this.#rows[this.#pageStart + pages * this.#pageSize];
    if (row) this.#onChoose(row);
  }

  #showPage(start) {
    const page = this.#rows.slice(start, start + this.#pageSize);
    this.#pageStart = start;
    this.#body.replaceChildren(...page.map((row, offset) => this.#line(row, start + offset)));
    byId("pager").hidden = page.length === this.#rows.length;
    byId("range").textContent = `${number(start + 1)}–${number(start + page.length)}`;
    // A truly disabled button would drop the keyboard's focus.
    byId("previous").setAttribute("aria-disabled", start === 0);
    byId("next").setAttribute("aria-disabled", start + page.length === this.#rows.length);
  }

  #header() {
    const { columns, hasFurtherTrials, rankHeading, showsAccuracy } = this.#sheet;
    const heading = (attributes, ...children) => element("th", { scope: "col", ...attributes }, ...children);
    const columnHeading = ({ key, title, hint }, column) => {
      const total = this.#rows.reduce((sum, { query }) => sum + query.trials[column].score, 0);
      const accuracy = showsAccuracy && this.#rows.length ? `${Math.round((100 * total) / this.#rows.length)}%` : "";
      const label = accuracy ? `${title}: ${accuracy}` : title;
      const attributes = { title: hint ? `${label}\n${hint}` : label, "aria-label": label };
      return heading(attributes, key, element("small", {}, accuracy));
    };
    return element(
      "tr",
      { "aria-rowindex": 1 },
      heading({ class: "query" }, "query"),
      ...columns.map(columnHeading),
      ...(hasFurtherTrials ? [heading({}, "more")] : []),
      heading({ class: "rank" }, rankHeading),
    );
  }

  #line(row, position) {
    const { query, hits } = row;
    const { columns, hasFurtherTrials } = this.#sheet;
    const dimming = (trials) => (trials.some((trial) => hits.includes(trial)) ? "" : "dimmed");
    function square(trial) {
      const classes = `${symbolClasses(trial)} ${dimming([trial])} ${columns[trial.column].single ? "" : "broad"}`;
      const text = isPartial(trial) ? trial.score.toFixed(4).slice(1, 4) : SYMBOLS[trial.status];
      return element("td", { class: classes, "aria-label": gradeOf(trial) }, text);
    }
    const further = query.trials.slice(columns.length);
    const count = String(further.filter((trial) => hits.includes(trial)).length || "");
    const id = element("b", { title: query.id }, ...marked(query.shortId, this.#words));
    return element(
      "tr",
      { "aria-rowindex": position + 2 },
      element("th", { scope: "row", class: "query" }, element("div", {}, id, " ", ...excerptOf(row, this.#words))),
      ...query.trials.slice(0, columns.length).map(square),
      ...(hasFurtherTrials ? [element("td", { class: `symbol more broad ${dimming(further)}` }, count)] : []),
      element("td", { class: "rank" }, query.brief),
    );
  }
}
