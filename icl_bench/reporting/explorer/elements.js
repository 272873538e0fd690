// Building blocks. Strings are only ever appended as text, so nothing that a model wrote can become markup.

const SYMBOLS = { right: "✓", wrong: "✕", unreadable: "?", truncated: "…" };

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const demosName = (demos) => ({ none: "No demos", all: "All demos" })[demos] ?? `Demo ${demos}`;

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function badge(verdict) {
  const symbol = element("span", { class: `symbol ${verdict}`, "aria-hidden": true }, SYMBOLS[verdict]);
  return element("span", { class: "badge" }, symbol, verdict);
}
