// How pieces and looks are shown, in the studio and in the review.
import { act, api, element, make, sentence, tell } from "./common.js";

export const shop = await api("shop");
export const pieces = new Map(); // all that the server has described, by id
export const learn = (more) => Object.values(more).forEach((piece) => pieces.set(piece.id, piece));
export const money = (amount) => amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const percent = (share) => `${Math.floor(100 * share + 1e-6)}%`;
export const worn = (items) => items.toSorted((a, b) => pieces.get(a).place - pieces.get(b).place);

export function tile(tag, id, properties, ...extras) {
  const { title, category, price, in_stock, uploaded } = pieces.get(id);
  const unpriced = shop.has_prices && !uploaded ? "no price" : category;
  const detail = [price === null ? unpriced : money(price), !in_stock && "out of stock"].filter(Boolean);
  const photo = make("img", { src: `/api/photo?id=${encodeURIComponent(id)}`, alt: "", loading: "lazy" });
  photo.onerror = () => photo.replaceWith(make("span", { className: "lost" }, "No photo"));
  return make(tag, { className: "tile", title: id, ...properties }, photo, title, make("small", {}, detail.join(", ")), ...extras);
}

export function heading(name, { items, score, approval, passes, unwearable }, budget) {
  const sold = items.map((id) => pieces.get(id)).filter((piece) => !piece.uploaded);
  const unpriced = sold.filter((piece) => piece.price === null).length;
  const total = Math.round(sold.reduce((sum, piece) => sum + (piece.price ?? 0), 0) * 1000) / 1000;
  const cost = unpriced ? `Total unknown: ${unpriced} without a price` : `Total ${money(total)}`;
  const weak = !passes;
  const merit = approval === null ? `score ${score?.toFixed(1)}` : `approval ${percent(approval)}`;
  const verdict = unwearable ? `Cannot be worn: ${unwearable}` : `${weak ? "Weak" : "Strong"}, ${merit}`;
  return make("h2", {}, [
    name,
    score !== undefined && make("span", { className: `verdict${weak ? " weak" : ""}` }, verdict),
    shop.has_prices && make("span", { className: "total" }, cost),
    budget && total > budget && make("span", { className: "verdict weak over" }, "Over budget"),
  ]);
}

/** Makes a grid one stop for Tab, within which the arrows move. */
export function rove(grid) {
  const tiles = [...grid.children];
  const stopAt = (chosen) => tiles.forEach((each) => (each.tabIndex = each === chosen ? 0 : -1));
  stopAt(tiles[0]);
  tiles.forEach((each) => (each.onfocus = () => stopAt(each)));
  grid.onkeydown = (event) => {
    const across = tiles.filter((each) => each.offsetTop === tiles[0].offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!step) return;
    event.preventDefault();
    tiles[tiles.indexOf(event.target) + step]?.focus();
  };
}

export function showDialog(title, ...content) {
  element("dialog-title").textContent = title;
  element("dialog-body").replaceChildren(...content);
  if (!element("dialog").open) element("dialog").showModal();
}

/** Offers other pieces in place of one, and gives the scored look to `take` once one is chosen. */
export async function offerSwaps(items, leaving, rules, take) {
  const { category, title } = pieces.get(leaving);
  const grid = make("div", { className: "tiles" });
  const words = make("input", { id: "swap-words", type: "search", placeholder: `Search ${category}`, ariaLabel: "Search" });
  const swap = (id) =>
    act("Scoring…", async () => {
      element("dialog").close();
      return take(await api("score", { items: items.map((x) => (x === leaving ? id : x)) }), id);
    });
  async function list() {
    const asked = words.value;
    const wanted = category === "other" ? null : category; // swimwear and the like go by their role
    const answer = await api("suggest", { items: items.filter((id) => id !== leaving), category: wanted, words: asked, top: 22, rules });
    if (asked !== words.value) return;
    learn(answer.pieces);
    const others = answer.suggestions.filter((id) => id !== leaving).slice(0, 21);
    grid.replaceChildren(...others.map((id) => tile("button", id, { onclick: () => swap(id) })));
    if (others.length) rove(grid);
    else grid.append("Nothing fits.");
  }
  words.oninput = () => list().catch((error) => tell(sentence(error.message), "error"));
  await list();
  showDialog(`In place of “${title}”`, words, grid);
  (grid.firstElementChild ?? words).focus();
}

/** The diagnosis as a remark, and as marks on the pieces. */
export async function explained(items) {
  const { summary, suspects, pairs, passes, reason, unwearable } = await api("diagnose", { items });
  const worst = pairs.find((pair) => pair.items.includes(suspects[0]));
  const partner = reason || worst.blame > 0 ? worst.items.find((id) => id !== suspects[0]) : "";
  return { remark: summary, marks: passes || unwearable ? {} : { [partner]: "Clashes", [suspects[0]]: "Weakest" } };
}

export function marked(look, id, ...extras) {
  const mark = Object.hasOwn(look.marks, id) && make("mark", {}, look.marks[id]);
  return tile("figure", id, { className: `tile${mark ? " marked" : ""}` }, mark, ...extras);
}
