// Where the page shows something else than was asked for, it says so.

const LACKS = {
  model: (name) => `This file has no model “${name}”.`,
  dataset: (name, { model }) => `This file has no dataset “${name}” for ${model}.`,
  strategy: (name, { dataset }) => `${dataset} has no such view under “${name}”.`,
  view: (name, { dataset, strategy }) => `${dataset} has no view “${name}” under ${strategy}.`,
  group: (name) => `This view has no filter “${name}”.`,
  fault: (name) => `This view has no filter “${name}”.`,
  query: (name) => `No query “${name}” is listed here.`,
  order: (name) => `This view has no order “${name}”.`,
  trial: (name) => `The query has no reply “${name}”.`,
  beside: (name) => `The query has no reply “${name}”.`,
};

// Returns whether all was found. A page to read has no filters, so it lacks none.
function showNotice(wanted, shown, view) {
  const found = { ...shown, view: view.names.includes(wanted.view) ? wanted.view : view.name };
  const lacking = Object.keys(LACKS).filter((part) => wanted[part] && part in found && wanted[part] !== found[part]);
  const instead = [shown.model, shown.dataset, shown.strategy, view.title, shown.query && `query ${shown.query}`];
  const sentences = lacking.map((part) => LACKS[part](wanted[part], shown));
  if (lacking.length) sentences.push(`You see ${instead.filter(Boolean).join(" · ")}.`);
  byId("notice").textContent = sentences.join(" ");
  return !lacking.length;
}
