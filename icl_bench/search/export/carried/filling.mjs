// Builds a request. In FORM, a name between two NULs marks where a text goes.

/** @typedef {{ role: string, content?: any, [field: string]: any }} Message */

const TURNS = "\0turns";
const ORDER = "\0order";

/** `demos` are the retrieved rows, in their order. The caller may change what it gets. */
function requestBody(query, demos = []) {
  const values = new Map([...query.columns].map(([name, text]) => [`input ${name}`, text]));
  values.set("question", query.text);
  values.set("choices", Object.entries(query.choices).map(([letter, text]) => `(${letter}) ${text}`).join(" "));

  function value(_, mark) {
    if (mark.startsWith("trimmed ")) return trim(values.get(mark.slice("trimmed ".length)));
    const [, kind, slot, name] = /^(demo|example) (\d+) (.*)$/s.exec(mark) ?? [];
    if (!kind) return values.get(mark);
    return kind === "example" ? demos[slot].example.join(name) : demos[slot][name];
  }
  const filled = (text) => text.replace(/\0([^\0]*)\0/g, value); // in one pass, so that an input stays text

  values.set("ending", trimEnd(filled(FORM.ending)));
  const absent = FORM.optional.filter((name) => !values.get(name)).map((name) => `, no ${name}`);
  const prompt = withEachText(FORM.prompts[`${demos.length} demos${absent.join("")}`], filled);
  const body = withEachText(FORM.request, String);
  body[FORM.field] = Array.isArray(prompt) ? prompt.flatMap((message) => turnsOf(message, demos)) : prompt;
  return body;
}

function withEachText(value, change) {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => withEachText(item, change));
  if (value === null || typeof value !== "object") return value;
  const members = Object.entries(value).filter(([name]) => name !== ORDER);
  const copy = Object.fromEntries(members.map(([name, member]) => [name, withEachText(member, change)]));
  if (!value[ORDER]) return copy;
  // A plain object lists keys such as "2" first. `JSON.stringify` follows the order of a proxy.
  const ownKeys = () => [...new Set([...value[ORDER].filter((name) => name in copy), ...Reflect.ownKeys(copy)])];
  return new Proxy(copy, { ownKeys });
}

function turnsOf(message, demos) {
  if (!(TURNS in message)) return [message];
  const turns = withEachText(demos[message[TURNS]].turns, String);
  const { content } = turns[0];
  const part = Array.isArray(content) && content.find((each) => "text" in each);
  if (typeof content === "string") turns[0].content = message.content + content;
  else if (part) part.text = message.content + part.text;
  return turns;
}

function parameters() {
  const fields = withEachText(FORM.request, String);
  delete fields[FORM.field];
  return fields;
}
