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
  const response = await fetch(`/api/${path}`, options);
  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}
