const element = (id) => document.getElementById(id);
const cards = [...element("cards").children];
const atOnce = Number(element("cards").dataset.atOnce);
const plural = new RegExp(element("cards").dataset.plural);
let [chosen, page, first, ordered] = [cards, [], 0, 0];

function show(start) {
  page.forEach((card) => card.classList.remove("shown"));
  [first, page] = [start, chosen.slice(start, start + atOnce)];
  page.forEach((card) => card.classList.add("shown"));
  const range = `${first + 1}–${first + page.length} of ${chosen.length.toLocaleString("en")}`;
  element("place").value = page.length ? range : "Nothing matches";
  element("back").disabled = first === 0;
  element("forward").disabled = first + atOnce >= chosen.length;
}

/** Every word must start a word of one and the same piece. */
function choose() {
  const typed = element("words").value.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
  const starts = (typed.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => (/^\w+$/.test(word) ? " " : "") + word.replace(plural, ""));
  const isFound = (card) => card.dataset.words.split("|").some((piece) => starts.every((start) => piece.includes(start)));
  const direction = Number(element("order").value);
  const sorted = cards.toSorted((a, b) => direction * (a.dataset.score - b.dataset.score));
  if (direction !== ordered) element("cards").append(...sorted);
  ordered = direction;
  chosen = sorted.filter((card) => !card.classList.toggle("unchosen", !(element("kind").value.includes(card.dataset.kind) && isFound(card))));
  show(0);
}

const turn = (pages) => (show(first + pages * atOnce), scrollTo(0, 0));
element("words").oninput = element("kind").onchange = element("order").onchange = choose;
element("back").onclick = () => turn(-1);
element("forward").onclick = () => turn(1);
addEventListener("pageshow", () => setTimeout(choose)); // after Back, the browser refills the controls
choose();
