// Building blocks. Strings are only ever appended as text, so nothing that a model wrote can become markup.

const SYMBOLS = { right: "✓", wrong: "✕", unreadable: "?", truncated: "…", overflow: "!", unscored: "–", partial: "≈" };

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, singular, plural) => `${number(count)} ${count === 1 ? singular : plural}`;
const clamp = (value, most) => Math.max(0, Math.min(value, most));

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// The options are pairs of a value and its text. Returns the value that is then selected: `wanted`, or else the first.
function offer(picker, options, wanted) {
  const [selected] = options.find(([value]) => value === wanted) ?? options[0];
  picker.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === selected)));
  return selected;
}

// A truncated reply was cut off before any answer. One that was cut off later has a grade like any other, and a mark.
const isMarked = ({ status, cutOff }) => cutOff && status !== "truncated";
// A score between 0 and 1 is neither right nor wrong, whichever side of the pass score it is on.
const isPartial = ({ score }) => score > 0 && score < 1;
const kindOf = (trial) => (isPartial(trial) ? "partial" : trial.status);
const symbolClasses = (trial) => `symbol ${kindOf(trial)} ${isMarked(trial) ? "cut-off" : ""}`;

function gradeOf(trial) {
  const grade = isPartial(trial) ? `partial credit, score ${trial.score}` : trial.status;
  return isMarked(trial) ? `${grade}, cut off` : grade;
}

function badge(trial, text) {
  const symbol = element("span", { class: symbolClasses(trial), "aria-hidden": true }, SYMBOLS[kindOf(trial)]);
  return element("span", { class: "badge" }, symbol, text);
}
