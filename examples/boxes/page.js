// You are blue, and move first. docs/games.md says how to make policy.js, and to bundle this.
import { policy } from "./policy.js";
import { BOXES, Game } from "./rules.js";

const game = new Game();
const place = (tag, row, column) => {
  const element = document.querySelector("main").appendChild(document.createElement(tag));
  element.style.gridArea = `${row + 1} / ${column + 1}`;
  return element;
};
const boxes = BOXES.map((_, box) => place("div", 1 + 2 * (box >> 1), 1 + 2 * (box % 2)));
const buttons = game.drawn.map((_, line) => {
  const button =
    line < 6 ? place("button", 2 * (line >> 1), 1 + 2 * (line % 2)) : place("button", line < 9 ? 1 : 3, 2 * (line % 3));
  button.ariaLabel = `Line ${line + 1}`;
  button.onclick = () => play(line);
  return button;
});

function play(line) {
  game.draw(line);
  while (!game.over && game.player === 1) game.draw(policy.act(game.observe(), { mask: game.legal(), greedy: true }));
  for (const [index, button] of buttons.entries()) button.disabled = game.drawn[index] === 1;
  for (const [index, box] of boxes.entries()) box.style.background = ["royalblue", "tomato"][game.owners[index]] ?? "";
  if (game.over)
    document.querySelector("p").textContent = ["You lose.", "A draw.", "You win."][1 + Math.sign(game.lead(0))];
}
