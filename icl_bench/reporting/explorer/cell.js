// Unpacks the JSON that data.py wrote.

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);

function readCell(index) {
  const { columns, easyFrom, hardUpTo, queries, messages, texts } = readJson(`cell-${index}`);

  function readMessage(message) {
    const [role, ...paragraphs] = messages[message].map((text) => texts[text]);
    return { role, content: paragraphs.join("\n\n") };
  }

  function readTrial([verdict, answer, prompt, reply, finish], column) {
    return {
      demos: columns[column], // "none", a demo's number or "all"
      verdict: texts[verdict],
      answer: texts[answer],
      reply: texts[reply],
      finish: texts[finish],
      prompt: () => prompt.map(readMessage),
    };
  }

  function readQuery([id, question, gold, packedTrials]) {
    const trials = packedTrials.map(readTrial);
    const singles = trials.filter((trial) => Number.isInteger(trial.demos));
    const positive = singles.filter((trial) => trial.verdict === "right");
    const negative = singles.filter((trial) => trial.verdict !== "right");
    const difficulty = positive.length >= easyFrom ? "easy" : positive.length <= hardUpTo ? "hard" : "neither";
    const searchable = [id, question, gold, ...trials.map((trial) => trial.reply)].join("\n").toLowerCase();
    return { id, question, gold, trials, positive, negative, difficulty, searchable };
  }

  return { columns, queries: queries.map(readQuery) };
}
