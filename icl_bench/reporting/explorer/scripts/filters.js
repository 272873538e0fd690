// Which queries are listed, and where the words of a search stand in them.

const FAULTS = new Map([
  ["unreadable", { text: "unreadable", test: (trial) => trial.status === "unreadable" }],
  ["truncated", { text: "truncated", test: (trial) => trial.status === "truncated" }],
  ["cut-off", { text: "cut off but graded", test: isMarked }],
]);
const EXCERPT = { before: 20, length: 200 }; // characters

// A pattern for each word, or each phrase in quotation marks.
function searchWords(search) {
  const words = [...search.matchAll(/"([^"]+)"|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word);
  return words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
}

// Each row has its query and its hits: the trials that have the fault, and in whose reply the words stand that the
// query itself lacks.
function listRows(sheet, { group, fault, order }, words) {
  function rowOf(query) {
    const lacking = words.filter((word) => ![query.id, query.question, query.gold].some((text) => word.test(text)));
    const hits = query.trials
      .filter((trial) => !fault || FAULTS.get(fault).test(trial))
      .filter((trial) => lacking.every((word) => word.test(trial.reply ?? "")));
    return { query, hits, wordsInReply: lacking };
  }
  const rows = sheet.queries
    .filter((query) => !group || query.groups.includes(group))
    .map(rowOf)
    .filter((row) => row.hits.length);
  if (order === "rising") rows.sort((one, other) => one.query.rank - other.query.rank);
  if (order === "falling") rows.sort((one, other) => other.query.rank - one.query.rank);
  return rows;
}

// The text, as nodes in which the words are marked.
function marked(text, words) {
  if (!words.length) return [text];
  const anyWord = new RegExp(`(${words.map((word) => word.source).join("|")})`, "i");
  const nodes = document.createDocumentFragment();
  text.split(anyWord).forEach((part, position) => nodes.append(position % 2 ? element("mark", {}, part) : part));
  return [nodes];
}

// What a row shows of its query: the start of the question or, in a search, the place that matched.
function excerptOf({ query, hits, wordsInReply }, words) {
  function around(text, wanted) {
    const positions = wanted.map((word) => text.search(word)).filter((position) => position >= 0);
    const start = positions.length ? Math.max(0, Math.min(...positions) - EXCERPT.before) : 0;
    return marked((start ? "…" : "") + text.slice(start, start + EXCERPT.length), words);
  }
  const matches = (text) => words.some((word) => word.test(text));
  if (wordsInReply.length) return [element("i", {}, `${hits[0].name}: `), ...around(hits[0].reply, wordsInReply)];
  if (matches(query.gold) && !matches(query.question)) {
    return [element("i", {}, "Gold answer: "), ...around(query.gold, words), " · ", ...around(query.question, [])];
  }
  return around(query.question, words);
}
