// One query, with the chosen trial and another beside it.

function replyCard(id, trial, words) {
  const sign = trial.isRight ? "positive" : "negative";
  const read = trial.answer ? ["read as ", element("b", { class: "answer" }, trial.answer)] : ["no answer found"];
  const notes = [];
  if (trial.status === "overflow") notes.push("none, as the prompt did not fit the model's context or the server refused it");
  else if (trial.reply === undefined) notes.push("not in the cassette");
  else if (!trial.reply.trim()) notes.push("empty");
  if (trial.finish && trial.finish !== "stop") notes.push(`finish reason: ${trial.finish}`);
  return element(
    "article",
    { id },
    element("h3", {}, trial.single ? `${trial.name}: ${sign}` : trial.name),
    element("p", { class: "outcome" }, badge(trial, gradeOf(trial)), element("span", {}, ...read)),
    element("h4", {}, notes.length ? `Reply (${notes.join("; ")})` : "Reply"),
    element("pre", { class: "reply" }, ...marked(trial.reply ?? "", words)),
  );
}

function promptCard(id, trial) {
  const message = ({ role, content }) =>
    element("div", { class: "message" }, element("small", { class: "role" }, role), element("pre", {}, content));
  return element("article", { id }, element("h3", {}, `Prompt: ${trial.name}`), ...trial.prompt().map(message));
}

function showNoDetail() {
  byId("query").replaceChildren(element("p", {}, "No query matches the filters."));
  byId("pair").hidden = true;
  byId("cards").replaceChildren();
}

function showDetail(sheet, place, query, trial, words) {
  byId("query").replaceChildren(
    element("p", { class: "faint" }, `${place.model} · ${place.dataset} · ${place.strategy}`),
    element("div", { class: "bar" }, element("h2", {}, "Query ", ...marked(query.id, words)), query.standing),
    element("p", { id: "question", class: "text" }, ...marked(query.question, words)),
    element("p", { class: "text" }, "Gold answer: ", element("b", { id: "gold" }, ...marked(query.gold, words))),
  );
  const options = query.trials.map((one) => [one.key, `${one.name} (${gradeOf(one)})`]);
  const others = options.filter(([key]) => key !== trial.key);
  offer(byId("trial"), options, trial.key);
  const besideKey = offer(byId("beside"), [["", sheet.automatic], ...others], place.beside);
  const beside = query.trials.find((one) => one.key === besideKey) ?? sheet.counterpart(query.trials, trial);
  byId("pair").hidden = !others.length;

  // Both replies come before the prompts, which can be long.
  const cards = [
    replyCard("chosen-reply", trial, words),
    beside ? replyCard("beside-reply", beside, words) : element("p", {}, sheet.noCounterpart(trial)),
    promptCard("chosen-prompt", trial),
  ];
  if (beside) cards.push(promptCard("beside-prompt", beside));
  byId("cards").classList.toggle("pair", Boolean(beside));
  byId("cards").replaceChildren(...cards);
}
