import { amountOf } from "./amounts.js";
import { act, api, button, element, make, sentence, tell } from "./common.js";
import { isKept, loadKeepers, setKept, showKeepers } from "./keepers.js";
import { explained, heading, learn, marked, money, offerSwaps, percent, pieces, rove, shop, showDialog, tile, worn } from "./pieces.js";

const LOOKS = 4;
const MOST_PIECES = 6;
const files = new Map(); // of uploaded photos, by id, so that a category can be corrected
let picked = [];
let looks = []; // each has items, seed, score, locked, refused, marks, a remark, and if it is edited
let searches = 0;
let draws = 0;

const keyOf = (look) => JSON.stringify(look.items.toSorted());
const toggled = (ids, id) => (ids.includes(id) ? ids.filter((x) => x !== id) : [...ids, id]);
const edit = (look, changes) => void Object.assign(look, { remark: "", marks: {}, edited: true }, changes);

function rules(look) {
  const text = element("budget").value.trim();
  if (text && !(amountOf(text) > 0)) throw new Error("write the budget as a number, such as 99.50");
  const exclude = [...shop.rules.exclude, ...(look?.refused ?? [])];
  return { ...shop.rules, budget: text ? amountOf(text) : shop.rules.budget, exclude };
}

// The catalogue and the picked pieces

async function search(offset = 0) {
  const ticket = ++searches;
  const query = { words: element("words").value, category: element("category").value, offset };
  const found = await api(`items?${new URLSearchParams(query)}`);
  if (ticket !== searches) return;
  learn(found.pieces);
  const tiles = found.pieces.map(({ id }) => tile("button", id, { onclick: () => pick(id) }));
  element("rail")[offset ? "append" : "replaceChildren"](...tiles);
  rove(element("rail"));
  if (offset) tiles[0]?.focus();
  element("found").textContent = found.total ? `${found.total.toLocaleString("en")} found` : "Nothing matches";
  element("more").hidden = element("rail").childElementCount >= found.total;
  draw();
}

function pick(id) {
  if (picked.length === MOST_PIECES && !picked.includes(id)) return tell(`A look holds ${MOST_PIECES} pieces at most.`, "error");
  picked = toggled(picked, id);
  draw();
}

function upload(file, category, replaced) {
  element("dialog").close();
  act("Reading your photo…", async () => {
    if (file.size > 2 ** 24) throw new Error("this photo is over 16 MB; choose a smaller one");
    const piece = await api(`photos?${new URLSearchParams(category ? { category } : {})}`, file);
    learn([piece]);
    files.set(piece.id, file);
    picked = picked.filter((id) => id !== replaced);
    pick(piece.id);
  });
}

function askCategory(file, replaced) {
  const choices = shop.categories.map((name) => button(`as-${name}`, name, () => upload(file, name, replaced)));
  showDialog("What is in the photo?", make("div", { className: "row" }, choices));
}

const addPhoto = (file) => file && (shop.reads_words ? upload(file) : askCategory(file));

// Looks

const fresh = (look, locked) => ({ passes: look.status === "ok", ...look, locked: [...locked], refused: [], marks: {}, unwearable: null });

async function complete(items, look) {
  const asked = { items, looks: LOOKS, prompt: element("prompt").value, rules: rules(look), random_seed: look ? ++draws : 0 };
  const answer = await api("complete", asked);
  learn(answer.pieces);
  const found = answer.looks.filter((each) => each.look_id);
  if (found.length) return found;
  if (!answer.least_budget) throw new Error(answer.looks[0].status);
  throw new Error(`no look fits this budget; the cheapest costs ${money(answer.least_budget)}`);
}

/** New looks go on top, and those that have been worked on stay. */
function show(more) {
  looks = [...more, ...looks.filter((look) => look.edited)];
  draw();
  element("looks").firstElementChild.scrollIntoView({ block: "nearest" });
}

async function judge() {
  const look = { ...fresh(await api("score", { items: picked }), []), seed: picked.slice(0, 1) };
  show([Object.assign(look, await explained(picked))]);
}

async function restyle(look) {
  if (!look.locked.length) throw new Error("lock a piece to restyle around it");
  const isNew = (option) => !looks.some((shown) => keyOf(shown) === keyOf(option));
  for (let tries = 0; tries < 3; tries++) {
    const found = (await complete(look.locked, look)).find(isNew);
    if (found) return edit(look, await api("score", { items: found.items }));
  }
  look.remark = "No other look was found around the locked pieces.";
}

async function mend(look) {
  const { remark } = await explained(look.items);
  const answer = await api("revise", { items: look.items, locked: look.locked, rules: rules(look) });
  learn(answer.pieces);
  const swaps = answer.swaps.map((swap) => `“${pieces.get(swap.out).title}” for “${pieces.get(swap.in).title}”`);
  const stuck = look.locked.length === look.items.length ? "Every piece is locked." : "No swap of an unlocked piece helps.";
  const merits = answer.approval === null ? [answer.score_before, answer.score].map((x) => x.toFixed(1)) : [answer.approval_before, answer.approval].map(percent);
  const change = `Swapped ${swaps.join(", and ")}: from ${merits.join(" to ")}.`;
  const marks = Object.fromEntries(answer.swaps.map((swap) => [swap.in, "New"]));
  const told = swaps.length ? `${remark} ${change}` : answer.passes ? "This look is good as it is." : `${remark} ${stuck}`;
  edit(look, { ...(await api("score", { items: answer.items })), marks, remark: told });
}

function card(look, number) {
  const piece = (id, place) => {
    const [isLocked, title] = [look.locked.includes(id), pieces.get(id).title];
    const lock = () => (edit(look, { locked: toggled(look.locked, id) }), draw());
    const refused = pieces.get(id).uploaded ? look.refused : [...look.refused, id];
    const take = (scored, chosen) => edit(look, { ...scored, refused, locked: [...look.locked, chosen], marks: { [chosen]: "New" } });
    const swap = () => act("Looking for others…", () => offerSwaps(look.items, id, rules(), take));
    const drop = () => act("Scoring…", async () => edit(look, { ...(await api("score", { items: toggled(look.items, id) })), refused }));
    return marked(look, id, make("div", { className: "row" }, [
      button(`lock-${number}-${place}`, "Lock", lock, { ariaPressed: isLocked, ariaLabel: `Lock ${title}` }),
      button(`swap-${number}-${place}`, "Swap", swap, { ariaLabel: `Swap ${title}` }),
      button(`cut-${number}-${place}`, "×", drop, { disabled: isLocked || look.items.length < 3, ariaLabel: `Remove ${title}` }),
    ]));
  };
  look.locked = look.locked.filter((id) => look.items.includes(id));
  const kept = isKept(look); // as drawn, whatever another tab does meanwhile
  const small = { disabled: look.items.length < 3 };
  const top = make("div", { className: "row" }, [
    heading(`Look ${number + 1}`, look, amountOf(element("budget").value) || shop.rules.budget),
    button(`why-${number}`, "Why?", () => act("Diagnosing…", async () => void Object.assign(look, await explained(look.items))), small),
    button(`mend-${number}`, "Mend", () => act("Mending…", () => mend(look)), small),
    button(`restyle-${number}`, "Restyle", () => act("Restyling…", () => restyle(look))),
    button(`keep-${number}`, "Keep", () => act("", () => setKept(look, !kept)), { ariaPressed: kept }),
  ]);
  const remark = look.remark && make("p", { className: "remark", role: "status" }, look.remark);
  return make("article", { className: "card look" }, top, remark, make("div", { className: "tiles" }, worn(look.items).map(piece)));
}

let lastFocus = ""; // drawing replaces the buttons, and the keyboard must not lose its place

function refocus() {
  const isLost = document.activeElement === document.body || document.activeElement.closest("dialog:not([open])");
  if (isLost && lastFocus) (element(lastFocus) ?? element("board")).focus({ preventScroll: true });
}

function draw() {
  for (const tile of element("rail").children) tile.ariaPressed = picked.includes(tile.title);
  const tools = (id, place) =>
    make("div", { className: "row" }, [
      files.has(id) && button(`correct-${place}`, "Change", () => askCategory(files.get(id), id), { ariaLabel: "Change the category" }),
      button(`remove-${place}`, "Remove", () => pick(id)),
    ]);
  element("tray").replaceChildren(...picked.map((id, place) => tile("figure", id, {}, tools(id, place))));
  element("looks").replaceChildren(...looks.map(card));
  element("hint").hidden = picked.length > 0;
  element("make").disabled = !picked.length;
  element("judge").hidden = picked.length < 3;
  refocus();
}

const searchAgain = (offset) => search(offset).catch((error) => tell(sentence(error.message), "error"));
const makeLooks = () =>
  act("Styling… A new kind of request takes a few seconds.", async () => show((await complete(picked)).map((x) => fresh(x, picked))));

addEventListener("acted", draw);
addEventListener("focus", () => loadKeepers().catch(() => {})); // another tab may have kept some
addEventListener("focusin", ({ target }) => target.closest("dialog") || (lastFocus = target.id));
element("dialog").onclose = refocus;
element("category").append(...shop.categories.map((name) => make("option", {}, name)));
element("to-review").hidden = !shop.has_review;
element("budget-field").hidden = !shop.has_prices;
element("prompt-field").hidden = !shop.reads_words;
for (const part of document.querySelectorAll(".needs-photos")) part.hidden = !shop.takes_photos;
element("words").oninput = element("category").onchange = () => searchAgain(0);
element("more").onclick = () => searchAgain(element("rail").childElementCount);
element("show-keepers").onclick = () => act("", showKeepers);
element("notice").onclick = () => tell("");
element("add-photo").onclick = () => element("file").click();
element("file").onchange = ({ target }) => (addPhoto(target.files[0]), (target.value = ""));
element("budget").oninput = draw;
element("judge").onclick = () => act("Diagnosing…", judge);
element("brief").onsubmit = (event) => (event.preventDefault(), makeLooks());
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    element("brief").classList.toggle("dropping", name === "dragover");
    if (name === "drop" && shop.takes_photos) addPhoto(event.dataTransfer.files[0]);
  });
}
await Promise.all([loadKeepers(), search()]);
