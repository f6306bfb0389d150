// Draws the OpenAPI description, with a box to try each JSON route.
import { api, element, make } from "../common.js";

const { paths, components } = await (await fetch("/openapi.json")).json();
const example = { items: (await api("items?limit=3")).pieces.map((piece) => piece.id) };
const resolve = (schema) => components.schemas[schema.$ref?.split("/").pop()] ?? schema;

function fields(properties, prefix = "") {
  return Object.entries(properties).flatMap(([name, field]) => {
    const type = field.type ?? field.anyOf?.[0].type ?? "object";
    const cells = [prefix + name, type, field.description ?? ""].map((text) => make("td", {}, text));
    return [make("tr", {}, cells), ...fields(resolve(field).properties ?? {}, `${name}.`)];
  });
}

function trial(path) {
  const body = make("textarea", { value: JSON.stringify(example), ariaLabel: `Body for ${path}` });
  const answer = make("pre");
  const send = async () => JSON.stringify(await api(path.replace("/api/", ""), JSON.parse(body.value)), null, 2);
  const onclick = async () => (answer.textContent = await send().catch((error) => error.message));
  return [body, make("button", { onclick }, "Send"), answer];
}

for (const [path, methods] of Object.entries(paths)) {
  for (const [method, { description, parameters = [], requestBody }] of Object.entries(methods)) {
    const body = requestBody && resolve(requestBody.content["application/json"].schema);
    const query = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
    const parts = [
      make("h2", {}, `${method.toUpperCase()} ${path}`),
      make("p", { className: "soft" }, description),
      make("table", {}, fields(body?.properties ?? query)),
    ];
    element("routes").append(make("section", { className: "card" }, parts, body ? trial(path) : []));
  }
}
