// Solves x = constants + weights · x, where the matrix of weights is sparse and its powers tend to zero.
//
// Plain iteration needs about n² sweeps on a corridor of n states with γ = 1, and plain elimination makes the matrix of
// a well-connected MDP dense. So unknowns are eliminated only while that adds few entries, which solves corridors and
// trees exactly. The well-connected remainder is solved by a Krylov method, which converges quickly there.
import { PolicygradError } from "../base/errors.js";
import { RandomStream } from "../base/random.js";
import { dot } from "../base/statistics.js";

/** A sparse matrix: for each row, a map from a column to its entry. */
export type Weights = Map<number, number>[];

/** The most entries that eliminating one unknown may add. */
const FILL_LIMIT = 12;

/** Both arguments are overwritten. */
export function solveLinear(weights: Weights, constants: Float64Array): Float64Array {
  const eliminated = eliminate(weights, constants);
  const core = [...weights.keys()].filter((unknown) => !eliminated.has(unknown));
  const solution = new Float64Array(constants.length);
  for (const [position, value] of solveCore(core, weights, constants).entries()) solution[core[position]] = value;
  for (const unknown of [...eliminated].reverse()) {
    solution[unknown] = constants[unknown];
    for (const [other, weight] of weights[unknown]) solution[unknown] += weight * solution[other];
  }
  return solution;
}

/** Eliminates each unknown that adds few entries, by substituting it into other rows. Returns them in that order. */
function eliminate(weights: Weights, constants: Float64Array): Set<number> {
  const users = weights.map(() => new Set<number>());
  for (const [unknown, row] of weights.entries()) for (const other of row.keys()) users[other].add(unknown);
  const eliminated = new Set<number>();
  // Iterating over a Set also visits the items that are added meanwhile, so this is a queue with no duplicates.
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
      const factor = weights[user].get(unknown) as number;
      weights[user].delete(unknown);
      constants[user] += factor * constants[unknown];
      for (const [other, weight] of row) {
        weights[user].set(other, (weights[user].get(other) ?? 0) + factor * weight);
        users[other].add(user);
      }
      waiting.add(user);
    }
  }
  return eliminated;
}

/** Solves for the remaining unknowns as the fixed point of a symmetric Gauss–Seidel sweep, itself a linear system. */
function solveCore(core: readonly number[], weights: Weights, constants: Float64Array): Float64Array {
  const positions = new Map(core.map((unknown, position) => [unknown, position]));
  const columns = core.map((unknown) => [...weights[unknown].keys()].map((other) => positions.get(other) as number));
  const entries = core.map((unknown) => [...weights[unknown].values()]);
  const sweep = (x: Float64Array, constant: number): Float64Array => {
    for (let turn = 0; turn < 2 * core.length; turn++) {
      const position = turn < core.length ? turn : 2 * core.length - 1 - turn;
      const [others, row] = [columns[position], entries[position]];
      let sum = constant * constants[core[position]];
      for (let entry = 0; entry < others.length; entry++) sum += row[entry] * x[others[entry]];
      x[position] = sum;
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
      const rho = dot(shadow, residual);
      const image = apply(direction);
      const alpha = rho / dot(shadow, image);
      const halfway = combine(residual, -alpha, image);
      const halfwayImage = apply(halfway);
      const omega = dot(halfwayImage, halfway) / dot(halfwayImage, halfwayImage) || 0;
      if (!Number.isFinite(alpha + omega)) break;
      x = combine(combine(x, alpha, direction), omega, halfway);
      residual = combine(halfway, -omega, halfwayImage);
      direction = combine(residual, (dot(shadow, residual) / rho) * (alpha / omega), combine(direction, -omega, image));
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
