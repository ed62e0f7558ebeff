// What the built-in games are measured against: searches and written rules, which see only observations.

/** Every line of tic-tac-toe in which the greedy policy has one seat and loses, by exhaustive search. */
export function losingLines(policy, env) {
  const losses = [];
  const explore = (moves, seat) => {
    const game = env.create({});
    let result = { observation: game.reset() };
    for (const move of moves) result = game.step(move);
    if (result.terminated) return result.reward[seat] < 0 && losses.push(moves.join(""));
    const mask = game.actionMask();
    const own = game.currentPlayer() === seat;
    const choices = own ? [policy.act(result.observation, { greedy: true, mask })] : [...mask.keys()];
    for (const move of choices) if (mask[move]) explore([...moves, move], seat);
  };
  for (const seat of [0, 1]) explore([], seat);
  return losses;
}

/** Connect Four, two moves deep: it wins if it can, and else picks at random among the moves that allow no win in reply. */
export function lookahead(observation, { random }) {
  const board = Array.from({ length: 42 }, (_, cell) => observation[cell] - observation[42 + cell]);
  const landings = () =>
    [0, 1, 2, 3, 4, 5, 6].flatMap(
      (column) => [35, 28, 21, 14, 7, 0].map((row) => row + column).find((cell) => !board[cell]) ?? [],
    );
  const wins = (cell, side) =>
    [
      [0, 1],
      [1, 0],
      [1, 1],
      [1, -1],
    ].some(([down, right]) => {
      const holds = (step) => {
        const column = (cell % 7) + step * right;
        return column >= 0 && column < 7 && board[cell + step * (7 * down + right)] === side;
      };
      const run = (sign) => [1, 2, 3, 4].findIndex((step) => step === 4 || !holds(sign * step));
      return run(1) + run(-1) >= 3;
    });
  const isSafe = (cell) => {
    board[cell] = 1;
    const safe = !landings().some((reply) => wins(reply, -1));
    board[cell] = 0;
    return safe;
  };
  const all = landings();
  const cells = [all.filter((cell) => wins(cell, 1)), all.filter(isSafe), all].find((list) => list.length > 0);
  return cells[random.int(cells.length)] % 7;
}

/** Snake: of the moves that are not instant death, the one that ends nearest the food. */
export function headForFood(seen) {
  const [ahead, right] = [seen[49], seen[50]];
  const costs = [
    [23, 0, -1],
    [17, 1, 0],
    [25, 0, 1],
  ].map(([cell, forward, aside]) => 1000 * seen[cell] + Math.abs(ahead - forward) + Math.abs(right - aside));
  return costs.indexOf(Math.min(...costs));
}

/** Chase: straight at the prey. */
export const runAtPrey = ([x, y]) => (Math.round(Math.atan2(y, x) / (Math.PI / 4)) + 8) % 8;
