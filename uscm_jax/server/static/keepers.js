// Keepers are approved looks, which the server stores at once.
import { act, api, button, element, make } from "./common.js";
import { heading, learn, pieces, showDialog, tile, worn } from "./pieces.js";

let keepers = [];
const products = (look) => look.items.filter((id) => !pieces.get(id)?.uploaded);
const keyOf = (look) => JSON.stringify(products(look).toSorted());
export const isKept = (look) => keepers.some((keeper) => keyOf(keeper) === keyOf(look));

export async function loadKeepers() {
  const answer = await api("verdicts");
  learn(answer.pieces);
  keepers = answer.looks;
  element("kept").textContent = keepers.length;
}

export async function setKept(look, kept) {
  if (!kept) await api("verdicts/undo", { items: products(look) });
  else await api("verdicts", { items: look.items, seed: look.seed, verdict: "approved" });
  await loadKeepers();
  if (kept && products(look).length < look.items.length) return "Kept, without your photo.";
}

export async function showKeepers() {
  await loadKeepers();
  const cards = keepers.slice(0, 100).map((look, number) => {
    const items = worn(look.items.filter((id) => pieces.has(id)));
    const drop = button(`drop-${number}`, "Remove", () => act("", () => setKept(look, false).then(showKeepers)));
    const top = make("div", { className: "row" }, heading(`Keeper ${keepers.length - number}`, { items }), drop);
    return make("article", { className: "card look" }, top, make("div", { className: "tiles" }, items.map((id) => tile("figure", id))));
  });
  const save = button("export", "Export as JSON Lines", exportKeepers, { className: "primary" });
  showDialog("Keepers", cards.length ? save : "Press Keep on a look to collect it here.", ...cards);
  element("export")?.focus();
}

function exportKeepers() {
  const lines = keepers.map(({ items }) => `${JSON.stringify({ items: items.filter((id) => pieces.has(id)) })}\n`);
  make("a", { href: URL.createObjectURL(new Blob(lines)), download: "keepers.jsonl" }).click();
}
