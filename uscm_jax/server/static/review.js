import { act, api, button, element, make, onKeys } from "./common.js";
import { explained, heading, learn, marked, offerSwaps, pieces, shop, worn } from "./pieces.js";

const steps = JSON.parse(sessionStorage.steps ?? "[]"); // to undo: a saved action, or null for a skip
let skipped = 0;
let look; // as shown; `replaces` holds the night's own once a piece is swapped

async function load() {
  sessionStorage.steps = JSON.stringify(steps.filter(Boolean));
  const answer = await api(`review?offset=${skipped}`);
  learn(answer.pieces);
  look = answer.looks[0] && { ...answer.looks[0], passes: answer.looks[0].status === "ok", marks: Object.fromEntries(answer.looks[0].seed.map((id) => [id, "For"])) };
  const count = (number) => number.toLocaleString("en");
  const left = `${count(answer.waiting)} of ${count(answer.total)} looks are waiting, the most doubtful first.`;
  element("progress").textContent = left + (skipped ? ` You skipped ${skipped}.` : "");
  draw();
  if (look?.items.length > 2) look.remark = (await explained(look.items)).remark;
}

// Keys that are pressed while a verdict is saved do nothing, since their look is not yet shown.
const step = (change) => act("", async () => (await change(), load()));
const judge = (verdict) =>
  look && step(async () => steps.push((await api("verdicts", { items: look.items, seed: look.seed, replaces: look.replaces, verdict })).action));
const skip = () => look && step(() => (skipped++, steps.push(null)));

function undo() {
  if (look?.replaces) return step(() => {});
  if (!steps.length) return;
  step(async () => {
    if (steps.at(-1)) await api("verdicts/undo", { action: steps.at(-1) });
    else skipped--;
    steps.pop();
  });
}

function swap(place) {
  const leaving = look && worn(look.items)[place];
  if (!leaving || look.seed.includes(leaving)) return;
  const take = (scored, id) =>
    void Object.assign(look, { replaces: look.replaces ?? look.items }, scored, { remark: "", marks: { ...look.marks, [id]: "New" } });
  act("Looking for others…", () => offerSwaps(look.items, leaving, shop.rules, take));
}

function card() {
  const piece = (id, place) => {
    const tool = button(`swap-${place}`, ["Swap ", make("kbd", {}, String(place + 1))], () => swap(place), { disabled: look.seed.includes(id) });
    return marked(look, id, make("div", { className: "row" }, tool));
  };
  const tiles = make("div", { className: "tiles" }, worn(look.items).map(piece));
  const remark = make("p", { className: `remark${look.remark ? "" : " blank"}` }, look.remark || "\u00a0");
  return make("article", { className: "card look" }, heading(pieces.get(look.seed[0]).title, look, shop.rules.budget), tiles, remark);
}

function draw() {
  element("look").replaceChildren(look ? card() : make("p", { className: "card" }, "Nothing more to review."));
  for (const id of ["approve", "reject", "skip"]) element(id).disabled = !look;
  element("undo").disabled = !steps.length && !look?.replaces;
}

const actions = { approve: () => judge("approved"), reject: () => judge("rejected"), skip, undo };
for (const [id, action] of Object.entries(actions)) element(id).onclick = action;
const swaps = Array.from({ length: 9 }, (_, place) => [place + 1, () => swap(place)]);
onKeys(Object.fromEntries([...Object.entries(actions).map(([id, action]) => [id[0], action]), ...swaps]));
addEventListener("acted", draw);
await step(() => {});
