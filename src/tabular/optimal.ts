import { PolicygradError } from "../base/errors.js";
import { actionsToTerminal, actionValue, describeValues, neverEnds, type Values, valuesOf } from "./bellman.js";
import { type Mdp, requireMdp } from "./mdp.js";

export interface OptimalSolution extends Values {
  /** The best action of each state, or −1 for a terminal state. A tie goes to the action that terminates soonest. */
  policy: number[];
}

/**
 * The optimal values and policy, for an agent that sees the state. Value iteration (V ← max Q) keeps the precision of
 * tiny values far from any reward. When it is slow, as γ nears 1, a step of policy iteration speeds it up.
 */
export function solveOptimal(mdp: Mdp): OptimalSolution {
  requireMdp(mdp);
  const { model, gamma } = mdp;
  const evaluate = (policy: readonly number[]): Float64Array =>
    valuesOf(
      mdp,
      model.outcomes.map((choices, state) => choices.map((_, action) => Number(action === policy[state]))),
    );

  let values = gamma === 1 ? evaluate(actionsToTerminal(model, () => true)) : new Float64Array(model.states.length);
  for (let round = 0; !valueIteration(mdp, values, round === 0 && gamma < 1 ? 1500 : 100); round++) {
    if (round === 1000) throw new PolicygradError("The optimal values did not settle. Lower gamma.");
    values = evaluate(greedyPolicy(mdp, values));
    const rounding = 2 * Math.max(toleranceOf(mdp, values), 1e-12 * largest(values));
    if (model.outcomes.every((_, state) => bestValue(mdp, values, state) - values[state] <= rounding)) break;
  }
  if (gamma === 1) requireEndingIsBest(mdp, values);
  return { ...describeValues(mdp, values), policy: greedyPolicy(mdp, values) };
}

/** Returns whether the values converged. Sweeps alternate in direction, so that one can cross a whole corridor. */
function valueIteration(mdp: Mdp, values: Float64Array, sweeps: number): boolean {
  for (let sweep = 0; sweep < sweeps; sweep++) {
    let converged = true;
    for (let turn = 0; turn < values.length; turn++) {
      const state = sweep % 2 === 0 ? turn : values.length - 1 - turn;
      const best = bestValue(mdp, values, state);
      converged &&= Math.abs(best - values[state]) <= 1e-14 * Math.abs(best);
      values[state] = best;
    }
    if (converged) return true;
  }
  return false;
}

function bestValue({ model, gamma }: Mdp, values: Float64Array, state: number): number {
  const choices = model.outcomes[state];
  let best = choices.length > 0 ? -Infinity : 0;
  for (let action = 0; action < choices.length; action++)
    best = Math.max(best, actionValue(choices[action], gamma, values));
  return best;
}

/** Returns a test of whether an action is as good as the best one in its state, within rounding error. */
function tiesOf(mdp: Mdp, values: Float64Array): (state: number, action: number) => boolean {
  const tolerance = toleranceOf(mdp, values);
  const floors = values
    .map((_, state) => bestValue(mdp, values, state))
    .map((best) => best - 1e-13 * Math.abs(best) - tolerance);
  return (state, action) => actionValue(mdp.model.outcomes[state][action], mdp.gamma, values) >= floors[state];
}

/** With γ = 1, going round a cycle can tie with making progress, and rounding error must not break that tie. */
function toleranceOf({ gamma }: Mdp, values: Float64Array): number {
  return gamma === 1 ? 1e-10 * largest(values) : 0;
}

function greedyPolicy(mdp: Mdp, values: Float64Array): number[] {
  const isTied = tiesOf(mdp, values);
  return actionsToTerminal(mdp.model, isTied).map((exitAction, state) =>
    exitAction >= 0 ? exitAction : mdp.model.outcomes[state].findIndex((_, action) => isTied(state, action)),
  );
}

/** Throws if the best policy never terminates, as when every path to a terminal state costs more than a free cycle. */
function requireEndingIsBest(mdp: Mdp, values: Float64Array): void {
  const { outcomes, states } = mdp.model;
  const isTied = tiesOf(mdp, values);
  const tolerance = toleranceOf(mdp, values);
  // States are visited from the best value down, so that a whole path to a terminal state is removed in one pass.
  const losing = [...states.keys()]
    .filter((state) => values[state] < -tolerance)
    .sort((one, other) => values[other] - values[one]);
  const inside = new Set(losing);
  for (let before = Infinity; inside.size < before;) {
    before = inside.size;
    for (const state of inside) {
      const stays = outcomes[state].some(
        (list, action) => isTied(state, action) && list.every(({ next }) => inside.has(next)),
      );
      if (!stays) inside.delete(state);
    }
  }
  const [stuck] = inside;
  if (stuck !== undefined) throw neverEnds(states[stuck]);
}

function largest(values: Float64Array): number {
  return values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
}
