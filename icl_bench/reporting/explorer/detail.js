// One query: the chosen trial, and a positive and a negative demo side by side.

function trialParts(trial) {
  const read = trial.answer ? ["read as ", element("b", { class: "answer" }, trial.answer)] : ["no answer found"];
  const absent = trial.reply === undefined ? "not in the cassette" : trial.reply.trim() ? "" : "empty";
  const notes = [absent, trial.finish && trial.finish !== "stop" && `finish reason: ${trial.finish}`].filter(Boolean);
  const message = ({ role, content }) =>
    element("div", { class: "message" }, element("div", { class: "role" }, role), element("pre", {}, content));
  return [
    element("p", { class: "outcome" }, badge(trial.verdict), element("span", {}, ...read)),
    element("h4", {}, notes.length ? `Reply (${notes.join("; ")})` : "Reply"),
    element("pre", { class: "reply" }, trial.reply ?? ""),
    element("h4", {}, "Prompt"),
    ...trial.prompt().map(message),
  ];
}

function card(id, title, controls, body) {
  const heading = element("div", { class: "bar" }, element("h3", { id: `${id}-title` }, title), ...controls);
  return element("article", { id, "aria-labelledby": `${id}-title` }, heading, body);
}

function singleDemoCard(sign, trials, chosen) {
  const title = sign === "positive" ? "A positive demo" : "A negative demo";
  if (!trials.length) return card(sign, title, [], element("p", {}, `No demo is ${sign} for this query.`));
  const picker = element("select", { "aria-label": `Which ${sign} demo` });
  picker.append(...trials.map((trial) => new Option(demosName(trial.demos), trial.demos, false, trial === chosen)));
  const body = element("div", {});
  const node = card(sign, title, [picker], body);
  picker.onchange = () => {
    body.replaceChildren(...trialParts(trials[picker.selectedIndex]));
    node.classList.toggle("chosen", trials[picker.selectedIndex] === chosen);
  };
  picker.onchange();
  return node;
}

function showDetail(query, trial) {
  const detail = byId("detail");
  detail.scrollTop = 0;
  if (!query) return detail.replaceChildren(element("p", {}, "No query matches the filters."));
  const { positive, negative, difficulty } = query;
  const standing = difficulty === "neither" ? "neither easy nor hard" : difficulty;
  const count = `${positive.length} of ${positive.length + negative.length} demos positive: ${standing}`;
  const cards = [singleDemoCard("positive", positive, trial), singleDemoCard("negative", negative, trial)];
  if (!Number.isInteger(trial.demos)) {
    cards.unshift(card("other", demosName(trial.demos), [], element("div", {}, ...trialParts(trial))));
    cards[0].classList.add("chosen");
  }
  detail.replaceChildren(
    element("div", { class: "bar" }, element("h2", {}, `Query ${query.id}`), element("span", {}, count)),
    element("p", { id: "question" }, query.question),
    element("p", {}, "Gold answer: ", element("b", { id: "gold" }, query.gold)),
    element("div", { id: "cards" }, ...cards),
  );
}
