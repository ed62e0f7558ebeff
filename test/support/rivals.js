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

/** Connect Four in either form, two moves deep: it wins if it can, and else picks at random among the moves that allow no win in reply. */
export function lookahead(observation, { random }) {
  const sideOf = (cell) =>
    observation.length === 42 ? [0, 1, -1][observation[cell]] : observation[cell] - observation[42 + cell];
  const board = Array.from({ length: 42 }, (_, cell) => sideOf(cell));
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
  return cells[random.int(cells.length)] % (observation.length === 42 ? 42 : 7);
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

/** Sokoban: the push that leaves the boxes nearest to goals of their own, and never one into a corner that is no goal. */
export function pushTowardGoals(tiles, { mask, random }) {
  const cells = [...tiles.keys()];
  const [goals, boxes] = [cells.filter((cell) => tiles[cell] % 2), cells.filter((cell) => tiles[cell] >> 1 === 1)];
  const apart = (one, other) =>
    Math.abs((one % 7) - (other % 7)) + Math.abs(Math.floor(one / 7) - Math.floor(other / 7));
  const blocked = (cell, step) => apart(cell, cell + step) !== 1 || (tiles[cell + step] ?? 6) === 6;
  const cornered = (cell) =>
    !goals.includes(cell) && [1, 7].every((step) => blocked(cell, step) || blocked(cell, -step));
  const matching = ([box, ...rest], free) =>
    box === undefined
      ? 0
      : Math.min(
          ...free.map(
            (goal) =>
              apart(box, goal) +
              matching(
                rest,
                free.filter((other) => other !== goal),
              ),
          ),
        );
  const costs = mask.map((legal, push) => {
    if (!legal) return Infinity;
    const after = boxes.map((box) => (box === push >> 2 ? box + [-7, 1, 7, -1][push % 4] : box));
    return matching(after, goals) + 100 * after.some(cornered) + random() / 2;
  });
  return costs.indexOf(Math.min(...costs));
}

/** Asteroids: it fires at the rock that it can finish soonest, and slides under that, unless it foresees a hit that way. */
export function shootAndDodge({ ship: [ship], rocks }) {
  const shots = rocks.map(([x, y, , , health]) => health * (1 + ((x - ship) ** 2 + y ** 2) / 0.16));
  const target = shots.indexOf(Math.min(...shots));
  const costs = [-1, 0, 1].map((way) => {
    const at = (time) => Math.max(-1, Math.min(1, ship + 0.05 * way * time));
    const hits = (time) => rocks.some(([x, y, vx, vy]) => Math.hypot(x + time * vx - at(time), y + time * vy) < 0.15);
    const firstHit = [1, 2, 3, 4, 5, 6, 7, 8].find(hits);
    return (firstHit ? 100 / firstHit : 0) + Math.abs((rocks[target]?.[0] ?? 0) - at(1));
  });
  return { move: costs.indexOf(Math.min(...costs)), target };
}

/** Paddle: it keeps its middle under the ball. */
export function followBall(screen) {
  const gap = (screen.indexOf(255) % 32) + 1 - ((screen.indexOf(160) % 32) + 4);
  return 1 + Math.sign(gap);
}
