import { act, api, button, element, make, onKeys } from "./common.js";

const LETTERS = [..."ABCD"];
let shown = { looks: [] };

async function load() {
  shown = await api(`case?${new URLSearchParams({ rater: sessionStorage.rater })}`);
  element("start").hidden = true;
  const asked = `Case ${shown.done + 1} of ${shown.total}. The framed piece is in every look.`;
  element("progress").textContent = shown.case ? asked : "That was the last. Thank you.";
  element("looks").replaceChildren(...shown.looks.map(card));
}

function choose(place) {
  if (!shown.looks[place]) return;
  const unfit = LETTERS.filter((letter) => element(`unfit-${letter}`)?.checked);
  act("", async () => (await api("votes", { rater: sessionStorage.rater, case: shown.case, choice: LETTERS[place], unfit }), load()));
}

function card(look, place) {
  const letter = LETTERS[place];
  const photo = (piece) => make("figure", { className: `tile${piece.is_seed ? " marked" : ""}` }, make("img", { src: piece.photo, alt: "A piece" }));
  const top = make("div", { className: "row" }, [
    make("h2", {}, `Look ${letter}`),
    make("label", { className: "tick" }, make("input", { id: `unfit-${letter}`, type: "checkbox" }), "Unfit to publish"),
    button(`choose-${letter}`, ["Prefer ", make("kbd", {}, letter)], () => choose(place), { className: "primary" }),
  ]);
  return make("article", { className: "card look" }, top, make("div", { className: "tiles" }, look.map(photo)));
}

element("start").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.rater = element("rater").value.trim();
  act("", load);
};
onKeys(Object.fromEntries(LETTERS.map((letter, place) => [letter.toLowerCase(), () => choose(place)])));
if (sessionStorage.rater) await act("", load);
