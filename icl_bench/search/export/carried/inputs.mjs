// Reads a question as icl-bench does.

/** @typedef {string | Record<string, unknown> | Map<string, unknown>} Question A text, or columns by their names. */
/** @typedef {{ columns: Map<string, string>, choices: Record<string, string>, text: string }} Query */

const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
// Python's white space, which is not that of `\s` or `trim`.
const SPACE = "\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
const SPACES = new RegExp(`[${SPACE}]+`);
const MARKED_OPTION = new RegExp(`^[(\\[]?([A-Za-z])(?:[)\\]]|[.:][${SPACE}])[${SPACE}]*([^${SPACE}].*)$`, "s");
const WIDE_LETTER = "[A-Z\\uff21-\\uff3aa-z]";
const WIDE_MARK = new RegExp(`\\uff08${WIDE_LETTER}\\uff09|(?<![^${SPACE}])${WIDE_LETTER}[\\uff09\\uff0e\\uff1a\\u3001]`, "g");
// Characters that are newer than the exporting Python's Unicode stay as they are, as they did there.
const KNOWN = new RegExp(`[${UNICODE.known}]+`, "gu");

function trimEnd(text, blank = SPACES) {
  let end = text.length;
  while (end && blank.test(text[end - 1])) end--;
  return text.slice(0, end);
}

function trim(text, blank = SPACES) {
  let start = 0;
  while (start < text.length && blank.test(text[start])) start++;
  return trimEnd(text.slice(start), blank);
}

const joined = (texts) => texts.filter(Boolean).join("\n\n");
const fold = (name) => trim(name).split(SPACES).join(" ").toLowerCase().toUpperCase();
const entriesOf = (value) => (value instanceof Map ? [...value] : Object.entries(value));
const isMapping = (value) => value instanceof Map || Object.prototype.toString.call(value) === "[object Object]";

/**
 * A text is sent as it is. The cells of an object are tidied as the measured rows were.
 * @returns {Query}
 */
function readQuestion(question) {
  const row = typeof question === "string" && FORM.takesColumns ? mappingIn(question) : question;
  let choices = FORM.choices;
  let filling = () => row;
  if (isMapping(row)) {
    const cells = new Map(entriesOf(row).map(([name, cell]) => [fold(String(name)), cell]));
    filling = (name, columns) => {
      const missing = columns.find((column) => !cells.has(fold(column)));
      if (missing === undefined) return joined(columns.map((column) => inputText(cells.get(fold(column)))));
      if (columns.length > 1 || !cells.has(fold(name))) throw lacking(`The question lacks '${missing}'`);
      return inputText(cells.get(fold(name)));
    };
    if (Object.keys(choices).length && cells.has(fold("choices"))) choices = readChoices(cells.get(fold("choices")));
  } else if (typeof row !== "string") {
    throw lacking("The question is no text and no object");
  } else if (FORM.inputs.length > 1) {
    throw lacking("A text alone does not fill this prompt");
  }
  const columns = new Map(FORM.inputs.map(([name, own]) => [name, filling(name, own)]));
  return { columns, choices, text: joined([...columns.values()]) };
}

function mappingIn(text) {
  if (!text.startsWith("{") || !text.endsWith("}")) return text;
  try {
    return JSON.parse(text);
  } catch {
    // Python may read it as a dict.
    if (/^\{\s*["'].*:/s.test(text)) throw lacking("The question looks like JSON, but is not");
    return text;
  }
}

function lacking(cause) {
  const example = FORM.inputs.flatMap(([, columns]) => columns.map((column) => `"${column}": "..."`));
  return new Error(`${cause}. Give each input column, as in {${example.join(", ")}}.`);
}

const inputText = (cell) => cellText(Array.isArray(cell) || isMapping(cell) ? jsonText(cell) : cell);

/** As Python's `json.dumps` writes it. */
function jsonText(value) {
  if (Array.isArray(value)) return `[${value.map(jsonText).join(", ")}]`;
  if (isMapping(value)) {
    return `{${entriesOf(value).map(([key, member]) => `${jsonText(String(key))}: ${jsonText(member)}`).join(", ")}}`;
  }
  if (typeof value !== "number" && typeof value !== "bigint") return JSON.stringify(value ?? null);
  const isPlain = typeof value === "bigint" || !value || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e16);
  return isPlain ? String(value) : value.toExponential().replace(/e-(\d)$/, "e-0$1");
}

function cellText(cell) {
  if (cell === null || cell === undefined) return "";
  if (Number.isFinite(cell) && !Number.isSafeInteger(cell)) return decimalText(cell);
  if (["number", "bigint", "boolean"].includes(typeof cell)) return String(cell);
  if (typeof cell !== "string") throw new Error("The question holds an object. Give a text or a number.");
  if (/[\0\ud800-\udfff]/u.test(cell)) throw new Error("The question holds a NUL or half of a surrogate pair. Remove it.");
  const text = cell.replace(/\r\n?/g, "\n").replace(KNOWN, (known) => known.normalize("NFC"));
  return trim(trim(text.replaceAll("\xa0", " "), /[\ufeff\u200b]/));
}

/** To 15 digits and with no exponent. `toPrecision` would round a half up, where Python takes the even digit. */
function decimalText(number) {
  const [, first, rest, exponent] = /^(.{16})(.*)e(.*)$/.exec(Math.abs(number).toExponential(99));
  const kept = Number(first.replace(".", ""));
  const digits = String(kept + (/^50*$/.test(rest) ? kept % 2 : rest[0] >= "5"));
  const places = 14 - exponent;
  const padded = digits.padStart(places + 1, "0");
  const text = places > 0 ? `${padded.slice(0, -places)}.${padded.slice(-places)}` : digits + "0".repeat(-places);
  return (number < 0 ? "-" : "") + (places > 0 ? text.replace(/\.?0*$/, "") : text);
}

function readChoices(given) {
  if (isMapping(given)) {
    const pairs = entriesOf(given).map(([label, option]) => [trim(String(label), /[(). ]/).toUpperCase(), option]);
    const byLabel = new Map(pairs);
    const orders = [(n) => LETTERS[n], (n) => `${n}`, (n) => `${n + 1}`].map((label) => pairs.map((_, n) => label(n)));
    given = orders.find((order) => order.every((label) => byLabel.has(label)))?.map((label) => byLabel.get(label));
  }
  if (!Array.isArray(given)) throw new Error('Give the choices as ["red", "green"] or as {"A": "red", "B": "green"}.');
  const options = given.map(cellText);
  while (options.at(-1) === "") options.pop();
  if (options.length === 1 || options.length > LETTERS.length || !options.every(Boolean)) {
    throw new Error("Give 2 to 26 choices, none of them empty.");
  }
  // Options that each start with their own letter lose it.
  const marked = options.map((option) => MARKED_OPTION.exec(plainMarks(option)));
  const areMarked = marked.every((found, n) => found?.[1].toUpperCase() === LETTERS[n]);
  return Object.fromEntries(options.map((option, n) => [LETTERS[n], areMarked ? marked[n][2] : option]));
}

function plainMarks(text) {
  const plain = (mark) => ` (${mark.replace("\uff08", "")[0].normalize("NFKC")}) `;
  return text.search(WIDE_MARK) === 0 ? trim(text.replace(WIDE_MARK, plain)) : text;
}
