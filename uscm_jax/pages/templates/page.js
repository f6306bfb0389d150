const element = (id) => document.getElementById(id);
const [cards, photos] = ["cards", "photos"].map((id) => JSON.parse(element(id).textContent));
const atOnce = Number(element("shown").dataset.atOnce);
let chosen = cards;
let first = 0;

function show(start) {
  first = start;
  const page = chosen.slice(first, first + atOnce);
  element("shown").innerHTML = page.map((card) => card.html).join(""); // escaped when rendered
  for (const image of element("shown").querySelectorAll("[data-row]")) {
    if (photos[image.dataset.row]) image.src = photos[image.dataset.row];
  }
  const range = `${first + 1}–${first + page.length} of ${chosen.length.toLocaleString("en")}`;
  element("place").value = page.length ? range : "Nothing matches";
  element("back").disabled = first === 0;
  element("forward").disabled = first + atOnce >= chosen.length;
  scrollTo(0, 0);
}

function choose() {
  const words = element("words").value.toLowerCase().split(/\s+/);
  const direction = Number(element("order").value);
  chosen = cards.filter((card) => words.every((word) => card.words.includes(word)));
  chosen.sort((a, b) => direction * (a.score - b.score));
  show(0);
}

element("words").oninput = element("order").onchange = choose;
element("back").onclick = () => show(first - atOnce);
element("forward").onclick = () => show(first + atOnce);
choose();
