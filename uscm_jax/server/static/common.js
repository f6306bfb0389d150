export const element = (id) => document.getElementById(id);

/** Builds an element. Children are appended as nodes or as text, never parsed as markup. */
export function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Calls the API: a GET without a body, and otherwise a POST of JSON or of a file. */
export async function api(path, body) {
  const json = { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const options = body ? { method: "POST", ...(body instanceof Blob ? { body } : json) } : {};
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("the server does not answer, so nothing was saved");
  });
  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw new Error(answer.problem ? `${answer.problem}; ${answer.remedy}` : answer.detail);
  return answer;
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const button = (id, label, onclick, more = {}) => make("button", { type: "button", id, onclick, ...more }, label);

export function tell(text, className = "") {
  Object.assign(element("notice"), { textContent: text, className });
}

/** Runs one action at a time, shows its failure, and then tells the page to draw itself again. */
export async function act(doing, action) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  tell(doing);
  try {
    tell((await action()) ?? "");
  } catch (error) {
    tell(sentence(error.message), "error");
  }
  document.body.ariaBusy = "false";
  dispatchEvent(new Event("acted"));
}

/** Single keys, except while a dialog is open or the user is typing. */
export function onKeys(actions) {
  addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    const isTaken = event.repeat || event.ctrlKey || event.metaKey || event.altKey;
    if (!action || isTaken || document.querySelector("dialog[open], input:not([type=checkbox]):focus")) return;
    event.preventDefault();
    action();
  });
}
