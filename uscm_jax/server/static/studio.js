import { api, element, make } from "./common.js";

const LOOKS = 4;
const shop = await api("shop");
const pieces = new Map(); // all that the server has described, by id
let picked = [];
let looks = []; // each has items, score, locked, marks and a remark
const keepers = new Map(); // by their sorted items
let searches = 0;

const learn = (more) => Object.values(more).forEach((piece) => pieces.set(piece.id, piece));
const keyOf = (look) => JSON.stringify(look.items.toSorted());
const toggled = (ids, id) => (ids.includes(id) ? ids.filter((x) => x !== id) : [...ids, id]);
const money = (amount) => amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const rules = (more) => ({ budget: element("budget").valueAsNumber || null, ...more });
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function tell(text, className = "") {
  Object.assign(element("notice"), { textContent: text, className });
}

/** Runs one action at a time, shows its failure, and draws the page again. */
async function act(doing, action) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  tell(doing);
  try {
    await action();
    tell("");
  } catch (error) {
    tell(sentence(error.message), "error");
  }
  document.body.ariaBusy = "false";
  draw();
}

function button(id, label, onclick, more = {}) {
  return make("button", { type: "button", id, onclick, ...more }, label);
}

function tile(tag, id, properties, ...extras) {
  const { title, category, price, in_stock } = pieces.get(id);
  const detail = [price === null ? category : money(price), !in_stock && "out of stock"].filter(Boolean);
  const photo = make("img", { src: `/api/photo?id=${encodeURIComponent(id)}`, alt: "", loading: "lazy" });
  const parts = [photo, title, make("small", {}, detail.join(", ")), ...extras];
  return make(tag, { className: "tile", title: id, ...properties }, parts);
}

function showDialog(title, ...content) {
  element("dialog-title").textContent = title;
  element("dialog-body").replaceChildren(...content);
  if (!element("dialog").open) element("dialog").showModal();
}

// The catalogue and the seed

async function search(offset = 0) {
  const ticket = ++searches;
  const query = { words: element("words").value, category: element("category").value, offset };
  const found = await api(`items?${new URLSearchParams(query)}`);
  if (ticket !== searches) return;
  learn(found.pieces);
  const tiles = found.pieces.map(({ id }) => tile("button", id, { onclick: () => pick(id) }));
  element("rail")[offset ? "append" : "replaceChildren"](...tiles);
  if (offset) tiles[0]?.focus();
  element("found").textContent = found.total ? `${found.total.toLocaleString("en")} found` : "Nothing matches";
  element("more").hidden = element("rail").childElementCount >= found.total;
  draw();
}

function pick(id) {
  picked = toggled(picked, id);
  draw();
}

function addPhoto(file) {
  const upload = (category) =>
    act("Reading your photo…", async () => {
      element("dialog").close();
      const piece = await api(`photos?${new URLSearchParams(category ? { category } : {})}`, file);
      learn([piece]);
      picked.push(piece.id);
    });
  if (!file) return;
  if (shop.reads_words) return upload();
  const choices = shop.categories.map((name) => button(`as-${name}`, name, () => upload(name)));
  showDialog("What is in the photo?", make("div", { className: "row" }, choices));
}

// Looks

async function complete(items, count) {
  const answer = await api("complete", { items, looks: count, prompt: element("prompt").value, rules: rules() });
  learn(answer.pieces);
  const found = answer.looks.filter((look) => look.status === "ok");
  if (!found.length) throw new Error(answer.looks[0].status);
  return found.map((look) => ({ items: look.items, score: look.score, locked: [...items], marks: {} }));
}

async function restyle(look) {
  if (!look.locked.length) throw new Error("lock a piece to restyle around it");
  const options = await complete(look.locked, LOOKS);
  const fresh = options.find((option) => !looks.some((shown) => keyOf(shown) === keyOf(option)));
  Object.assign(look, fresh ?? {}, { remark: fresh ? "" : "No other look was found around the locked pieces." });
}

async function explain(look) {
  const { summary, suspects, pairs, passes } = await api("diagnose", { items: look.items });
  const worst = pairs.find((pair) => pair.items.includes(suspects[0]));
  const partner = !passes && worst.blame > 0 ? worst.items.find((id) => id !== suspects[0]) : "";
  Object.assign(look, { remark: summary, marks: { [partner]: "Clashes", [suspects[0]]: "Weakest" } });
}

async function mend(look) {
  const answer = await api("revise", { items: look.items, locked: look.locked, rules: rules() });
  learn(answer.pieces);
  const swaps = answer.swaps.map((swap) => `“${pieces.get(swap.out).title}” for “${pieces.get(swap.in).title}”`);
  const unchanged = answer.passes ? "This look is good as it is." : "No swap of an unlocked piece helps.";
  const marks = Object.fromEntries(answer.swaps.map((swap) => [swap.in, "New"]));
  Object.assign(look, { items: answer.items, score: answer.score, marks });
  look.remark = swaps.length ? `Swapped ${swaps.join(", and ")}.` : unchanged;
}

async function offerSwaps(look, leaving) {
  const { category, title } = pieces.get(leaving);
  const rest = look.items.filter((id) => id !== leaving);
  const answer = await api("suggest", { items: rest, category, top: 22, rules: rules() });
  learn(answer.pieces);
  const swap = (id) =>
    act("Scoring…", async () => {
      element("dialog").close();
      const { items, score } = await api("score", { items: look.items.map((x) => (x === leaving ? id : x)) });
      Object.assign(look, { items, score, remark: "", marks: { [id]: "New" } });
    });
  const others = answer.suggestions.filter((id) => id !== leaving).slice(0, 21);
  const tiles = others.map((id) => tile("button", id, { onclick: () => swap(id) }));
  showDialog(`In place of “${title}”`, tiles.length ? make("div", { className: "tiles" }, tiles) : "Nothing else fits.");
}

function keep(look) {
  if (!keepers.delete(keyOf(look))) keepers.set(keyOf(look), { items: look.items, score: look.score });
  draw();
}

function heading(name, { items, score }) {
  const weak = score < shop.pass_mark;
  const total = items.reduce((sum, id) => sum + pieces.get(id).price, 0);
  const verdict = make("span", { className: `verdict${weak ? " weak" : ""}` }, `${weak ? "Weak" : "Strong"}, score ${score.toFixed(1)}`);
  return make("h2", {}, name, verdict, total && make("span", { className: "total" }, `Total ${money(total)}`));
}

function card(look, number) {
  const piece = (id, place) => {
    const [isLocked, title] = [look.locked.includes(id), pieces.get(id).title];
    const lock = () => ((look.locked = toggled(look.locked, id)), draw());
    const swap = () => act("Looking for others…", () => offerSwaps(look, id));
    const tools = make("div", { className: "row" }, [
      button(`lock-${number}-${place}`, "Lock", lock, { ariaPressed: isLocked, ariaLabel: `Lock ${title}` }),
      button(`swap-${number}-${place}`, "Swap", swap, { disabled: isLocked, ariaLabel: `Swap ${title}` }),
    ]);
    const mark = Object.hasOwn(look.marks, id) && make("mark", {}, look.marks[id]);
    return tile("figure", id, { className: `tile${mark ? " marked" : ""}` }, mark, tools);
  };
  const small = { disabled: look.items.length < 3 };
  const top = make("div", { className: "row" }, [
    heading(`Look ${number + 1}`, look),
    button(`why-${number}`, "Why?", () => act("Diagnosing…", () => explain(look)), small),
    button(`mend-${number}`, "Mend", () => act("Mending…", () => mend(look)), small),
    button(`restyle-${number}`, "Restyle", () => act("Restyling…", () => restyle(look))),
    button(`keep-${number}`, "Keep", () => keep(look), { ariaPressed: keepers.has(keyOf(look)) }),
  ]);
  const remark = look.remark && make("p", { className: "remark", role: "status" }, look.remark);
  return make("article", { className: "card look" }, top, remark, make("div", { className: "tiles" }, look.items.map(piece)));
}

function showKeepers() {
  const cards = [...keepers.values()].map((look, number) => {
    const drop = button(`drop-${number}`, "Remove", () => (keep(look), showKeepers()));
    const tiles = make("div", { className: "tiles" }, look.items.map((id) => tile("figure", id)));
    return make("article", { className: "card look" }, make("div", { className: "row" }, heading(`Keeper ${number + 1}`, look), drop), tiles);
  });
  const save = button("export", "Export as JSON Lines", exportKeepers, { className: "primary" });
  showDialog("Keepers", ...cards, cards.length ? save : "Press Keep on a look to collect it here.");
}

function exportKeepers() {
  const lines = [...keepers.values()].map((look) => `${JSON.stringify(look)}\n`);
  make("a", { href: URL.createObjectURL(new Blob(lines)), download: "keepers.jsonl" }).click();
  removeEventListener("beforeunload", warnOfLoss);
}

function warnOfLoss(event) {
  if (keepers.size) event.preventDefault();
}

let lastFocus = ""; // drawing replaces the buttons, and the keyboard must not lose its place

function draw() {
  for (const tile of element("rail").children) tile.ariaPressed = picked.includes(tile.title);
  const remove = (id, place) => make("div", { className: "row" }, button(`remove-${place}`, "Remove", () => pick(id)));
  element("tray").replaceChildren(...picked.map((id, place) => tile("figure", id, {}, remove(id, place))));
  element("looks").replaceChildren(...looks.map(card));
  element("hint").hidden = picked.length > 0;
  element("make").disabled = !picked.length;
  if (element("kept").textContent !== String(keepers.size)) addEventListener("beforeunload", warnOfLoss);
  element("kept").textContent = keepers.size;
  if (document.activeElement === document.body) element(lastFocus)?.focus({ preventScroll: true });
}

const searchAgain = (offset) => search(offset).catch((error) => tell(sentence(error.message), "error"));
element("board").addEventListener("focusin", (event) => (lastFocus = event.target.id));
element("category").append(...shop.categories.map((name) => make("option", {}, name)));
element("budget-field").hidden = !shop.has_prices;
element("prompt-field").hidden = !shop.reads_words;
for (const part of document.querySelectorAll(".needs-photos")) part.hidden = !shop.takes_photos;
element("words").oninput = element("category").onchange = () => searchAgain(0);
element("more").onclick = () => searchAgain(element("rail").childElementCount);
element("show-keepers").onclick = showKeepers;
element("notice").onclick = () => tell("");
element("add-photo").onclick = () => element("file").click();
element("file").onchange = ({ target }) => (addPhoto(target.files[0]), (target.value = ""));
element("brief").onsubmit = (event) => {
  event.preventDefault();
  act("Styling… A new kind of request takes a few seconds.", async () => (looks = await complete(picked, LOOKS)));
};
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    element("brief").classList.toggle("dropping", name === "dragover");
    if (name === "drop" && shop.takes_photos) addPhoto(event.dataTransfer.files[0]);
  });
}
await search();
