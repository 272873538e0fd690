// A sheet is a list of queries with their trials, of which the first have a column each. See packing.py.

const SHEET_KINDS = {
  matrix: {
    groups: [["easy", "easy"], ["hard", "hard"], ["neither", "neither"]],
    orders: [["falling", "easiest first"], ["rising", "hardest first"]],
    rankHeading: "positive",
    showsAccuracy: true,
    automatic: "a demo with the other result",
    // As in the paper: a positive and a negative demo, side by side.
    counterpart: (trials, chosen) => trials.find((trial) => trial.single && trial.isRight !== chosen.isRight),
    noCounterpart: (chosen) => `No demo is ${chosen.isRight ? "negative" : "positive"} for this query.`,
  },
  pick: {
    groups: [["gained", "gained"], ["lost", "lost"], ["same", "the same"]],
    orders: [["falling", "gains first"], ["rising", "losses first"]],
    rankHeading: "change",
    showsAccuracy: false, // the decision gives it, with the queries that it rests on
    automatic: "the other prompt",
    counterpart: (trials, chosen) => trials.find((trial) => trial !== chosen),
  },
  alone: {
    groups: [],
    orders: [["rising", "lowest score first"]],
    rankHeading: "",
    showsAccuracy: true,
    automatic: "nothing",
    counterpart: () => undefined,
    noCounterpart: () => "",
  },
};

// Several sheets can have their texts and questions in common.
function readSheet(json, sharedJson = "{}") {
  const shared = JSON.parse(sharedJson);
  const { kind, queries, messages, texts, cutOff, subsets = {}, ...sheet } = { ...shared, ...JSON.parse(json) };
  const questions = new Map(shared.queries?.map((query) => [query.id, query]));

  function readMessage(message) {
    const [role, ...paragraphs] = messages[message].map((text) => texts[text]);
    return { role, content: paragraphs.join("\n\n") };
  }

  function readTrial([key, name, status, score, answer, prompt, reply, finish], position) {
    return {
      key: texts[key],
      name: texts[name],
      column: Math.min(position, sheet.columns.length), // the further trials share the last column
      single: sheet.columns[position]?.single,
      status: texts[status],
      isRight: texts[status] === "right",
      score,
      answer: texts[answer],
      reply: texts[reply],
      finish: texts[finish],
      cutOff: cutOff.includes(texts[finish]),
      prompt: () => prompt.map(readMessage),
    };
  }

  // The subsets are further groups, which a page to read links to.
  function readQuery({ group, trials, ...query }) {
    const groups = [group, ...Object.keys(subsets).filter((name) => subsets[name].includes(query.id))];
    return { ...questions.get(query.id), ...query, groups, trials: trials.map(readTrial) };
  }

  const read = queries.map(readQuery);
  const withSize = ([name, text]) => [name, `${text} (${read.filter((query) => query.groups.includes(name)).length})`];
  return {
    ...SHEET_KINDS[kind],
    ...sheet,
    groups: [...SHEET_KINDS[kind].groups, ...Object.keys(subsets).map((name) => [name, name])].map(withSize),
    queries: read,
    hasPartialCredit: read.some((query) => query.trials.some(isPartial)),
    hasFurtherTrials: queries.some((query) => query.trials.length > sheet.columns.length),
  };
}
