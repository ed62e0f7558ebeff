// Solves x = constants + weights · x, where the weights are sparse and their powers fade.
//
// Plain iteration needs about n² sweeps on a corridor of n states with γ = 1, and plain elimination fills a
// well-connected MDP with a dense matrix. So unknowns are eliminated while that adds few entries, which disposes of
// corridors and trees exactly, and the well-connected rest goes to a Krylov method, which is quick on it.
import { PolicygradError } from "../base/errors.js";
import { RandomStream } from "../base/random.js";
import { dot } from "../base/statistics.js";

/** For each unknown, the weight of each other on it. */
export type Weights = Map<number, number>[];

/** The most entries that eliminating one unknown may add. */
const FILL_LIMIT = 12;

/** It uses up both arguments. */
export function solveLinear(weights: Weights, constants: Float64Array): Float64Array {
  const eliminated = eliminate(weights, constants);
  const core = [...weights.keys()].filter((unknown) => !eliminated.has(unknown));
  const solution = new Float64Array(constants.length);
  for (const [place, value] of solveCore(core, weights, constants).entries()) solution[core[place]] = value;
  for (const unknown of [...eliminated].reverse()) {
    solution[unknown] = constants[unknown];
    for (const [other, weight] of weights[unknown]) solution[unknown] += weight * solution[other];
  }
  return solution;
}

/** Substitutes cheap unknowns into the rows that use them, and returns them in that order. */
function eliminate(weights: Weights, constants: Float64Array): Set<number> {
  const users = weights.map(() => new Set<number>());
  for (const [unknown, row] of weights.entries()) for (const other of row.keys()) users[other].add(unknown);
  const eliminated = new Set<number>();
  // A set visits what is added to it while it is walked, so this is a queue with no repeats.
  const waiting = new Set(weights.keys());
  for (const unknown of waiting) {
    waiting.delete(unknown);
    const row = weights[unknown];
    // x = c + w · x + … is x = (c + …) / (1 − w).
    const rest = 1 - (row.get(unknown) ?? 0);
    row.delete(unknown);
    users[unknown].delete(unknown);
    constants[unknown] /= rest;
    if (rest !== 1) for (const [other, weight] of row) row.set(other, weight / rest);
    if ((row.size - 1) * (users[unknown].size - 1) > FILL_LIMIT) continue;

    eliminated.add(unknown);
    for (const other of row.keys()) {
      users[other].delete(unknown);
      waiting.add(other);
    }
    for (const user of users[unknown]) {
      const share = weights[user].get(unknown) as number;
      weights[user].delete(unknown);
      constants[user] += share * constants[unknown];
      for (const [other, weight] of row) {
        weights[user].set(other, (weights[user].get(other) ?? 0) + share * weight);
        users[other].add(user);
      }
      waiting.add(user);
    }
  }
  return eliminated;
}

/** The solution is the fixed point of a Gauss–Seidel sweep there and back, which is itself a linear system. */
function solveCore(core: readonly number[], weights: Weights, constants: Float64Array): Float64Array {
  const places = new Map(core.map((unknown, place) => [unknown, place]));
  const columns = core.map((unknown) => [...weights[unknown].keys()].map((other) => places.get(other) as number));
  const shares = core.map((unknown) => [...weights[unknown].values()]);
  const sweep = (x: Float64Array, constant: number): Float64Array => {
    for (let turn = 0; turn < 2 * core.length; turn++) {
      const place = turn < core.length ? turn : 2 * core.length - 1 - turn;
      const [others, row] = [columns[place], shares[place]];
      let sum = constant * constants[core[place]];
      for (let entry = 0; entry < others.length; entry++) sum += row[entry] * x[others[entry]];
      x[place] = sum;
    }
    return x;
  };
  return biconjugateGradients((x) => combine(x, -1, sweep(x.slice(), 0)), sweep(new Float64Array(core.length), 1));
}

/** Solves apply(x) = target by BiCGSTAB (van der Vorst, 1992), restarted until the true residual is rounding error. */
function biconjugateGradients(apply: (x: Float64Array) => Float64Array, target: Float64Array): Float64Array {
  const stream = new RandomStream(1);
  const norm = (vector: Float64Array): number => Math.sqrt(dot(vector, vector));
  let x: Float64Array = new Float64Array(target.length);
  for (let restart = 0; restart < 50; restart++) {
    let residual = combine(target, -1, apply(x));
    if (norm(residual) <= 1e-14 * norm(x)) return x;
    const shadow = target.map(() => stream.next());
    let direction = residual;
    for (let round = 0; round < 5000 && norm(residual) > 1e-15 * norm(x); round++) {
      const overlap = dot(shadow, residual);
      const image = apply(direction);
      const stride = overlap / dot(shadow, image);
      const halfway = combine(residual, -stride, image);
      const halfwayImage = apply(halfway);
      const damping = dot(halfwayImage, halfway) / dot(halfwayImage, halfwayImage) || 0;
      if (!Number.isFinite(stride + damping)) break;
      x = combine(combine(x, stride, direction), damping, halfway);
      residual = combine(halfway, -damping, halfwayImage);
      direction = combine(
        residual,
        (dot(shadow, residual) / overlap) * (stride / damping),
        combine(direction, -damping, image),
      );
    }
  }
  throw new PolicygradError("The Bellman equations are too close to singular to solve. Lower gamma.");
}

/** first + factor · second. */
function combine(first: Float64Array, factor: number, second: Float64Array): Float64Array {
  const result = new Float64Array(first.length);
  for (let index = 0; index < first.length; index++) result[index] = first[index] + factor * second[index];
  return result;
}
