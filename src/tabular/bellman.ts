// The exact values of a policy, by the Bellman equations.
import { PolicygradError, show } from "../base/errors.js";
import { solveLinear, type Weights } from "./linear.js";
import { type Mdp, requireMdp } from "./mdp.js";
import { type Model, type Outcome, stateActions } from "./model.js";
import { type TabularPolicy, tableOf } from "./policies.js";

/** π[state][action]. */
type PolicyTable = readonly (readonly number[])[];

export interface Values {
  /** V[state] = Σ π(a|s) · Q(s, a). */
  values: number[];
  /** Q[state][action] = Σ P(s′|s, a) · (r + γ · V(s′)); −Infinity for an action that the state lacks. */
  actionValues: number[][];
  /** J = Σ start(s) · V(s). */
  objective: number;
}

export interface PolicySolution extends Values {
  /** π[state][action]. */
  probabilities: number[][];
  /** d[state] = Σ γᵗ · P(sₜ = state). */
  visits: number[];
  /** ∇J for a softmax table with these probabilities, by observation and action: Σ d(s) · π(a|s) · (Q(s, a) − V(s)). */
  gradient: number[][];
}

/** Computes V, Q, J and ∇J of any policy. With γ = 1, the policy must reach a terminal state from every state. */
export function solvePolicy(mdp: Mdp, policy: TabularPolicy = "uniform"): PolicySolution {
  requireMdp(mdp);
  const { model } = mdp;
  const probabilities = tableOf(mdp, policy);
  const solution = describeValues(mdp, valuesOf(mdp, probabilities));
  const visits = Array.from(solveLinear(transitionMatrix(mdp, probabilities, true), Float64Array.from(model.start)));
  const gradient = Array.from({ length: mdp.observationSpace.n }, () => model.actions.map(() => 0));
  const whole = { ...solution, probabilities, visits, gradient };
  for (const { state, action, weight } of gradientTerms(whole)) gradient[model.observations[state]][action] += weight;
  return whole;
}

/** The policy gradient theorem, with V as a baseline: ∇J = Σ weight · ∇log π(action | state). */
export function gradientTerms(solution: PolicySolution): { state: number; action: number; weight: number }[] {
  const { probabilities, visits, values, actionValues } = solution;
  return probabilities.flatMap((row, state) =>
    row.flatMap((probability, action) =>
      probability > 0
        ? [{ state, action, weight: visits[state] * probability * (actionValues[state][action] - values[state]) }]
        : [],
    ),
  );
}

/** Solves V = r + γ · P · V. */
export function valuesOf(mdp: Mdp, table: PolicyTable): Float64Array {
  const { outcomes, states } = mdp.model;
  if (mdp.gamma === 1) {
    const exitActions = actionsToTerminal(mdp.model, (state, action) => table[state][action] > 0);
    let stuck = exitActions.findIndex((action, state) => action < 0 && outcomes[state].length > 0);
    // Follow the policy until a state repeats, so that the error names a state on the cycle.
    const visited = new Set<number>();
    while (stuck >= 0 && !visited.has(stuck)) {
      visited.add(stuck);
      stuck = outcomes[stuck][table[stuck].findIndex((probability) => probability > 0)][0].next;
    }
    if (stuck >= 0) throw neverEnds(states[stuck]);
  }
  const rewards = Float64Array.from(outcomes, (choices, state) =>
    choices.reduce(
      (sum, list, action) =>
        list.reduce((inner, { probability, reward }) => inner + table[state][action] * probability * reward, sum),
      0,
    ),
  );
  return solveLinear(transitionMatrix(mdp, table, false), rewards);
}

export function describeValues({ model, gamma }: Mdp, values: Float64Array): Values {
  return {
    values: Array.from(values),
    actionValues: model.outcomes.map((choices) => choices.map((list) => actionValue(list, gamma, values))),
    objective: model.start.reduce((sum, probability, state) => sum + probability * values[state], 0),
  };
}

export function actionValue(outcomes: readonly Outcome[], gamma: number, values: Float64Array): number {
  let sum = outcomes.length > 0 ? 0 : -Infinity;
  for (let index = 0; index < outcomes.length; index++) {
    const { probability, reward, next } = outcomes[index];
    sum += probability * (reward + gamma * values[next]);
  }
  return sum;
}

/** For each state, an allowed action that begins a shortest path to a terminal state, or −1 if there is none. */
export function actionsToTerminal({ outcomes }: Model, allowed: (state: number, action: number) => boolean): number[] {
  const arrivals: [state: number, action: number][][] = outcomes.map(() => []);
  for (const [state, action, list] of stateActions(outcomes))
    if (allowed(state, action)) for (const { next } of list) arrivals[next].push([state, action]);
  const exitActions = outcomes.map(() => -1);
  const reached = [...outcomes.keys()].filter((state) => outcomes[state].length === 0);
  for (const next of reached) {
    for (const [state, action] of arrivals[next]) {
      if (exitActions[state] >= 0) continue;
      exitActions[state] = action;
      reached.push(state);
    }
  }
  return exitActions;
}

export function neverEnds(state: string): PolicygradError {
  return new PolicygradError(
    `With gamma 1 a policy must end, but this one never ends from state ${show(state)}. Lower gamma, give that state a way out that is worth taking, or make it terminal by deleting its rows.`,
  );
}

/** γ · P under the policy, or its transpose. */
function transitionMatrix({ model, gamma }: Mdp, table: PolicyTable, transposed: boolean): Weights {
  const weights: Weights = model.states.map(() => new Map());
  for (const [state, action, list] of stateActions(model.outcomes)) {
    if (table[state][action] === 0) continue;
    for (const { next, probability } of list) {
      const [row, column] = transposed ? [weights[next], state] : [weights[state], next];
      row.set(column, (row.get(column) ?? 0) + gamma * table[state][action] * probability);
    }
  }
  return weights;
}
