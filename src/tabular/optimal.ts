import { PolicygradError } from "../base/errors.js";
import { actionValue, describeValues, neverEnds, type Values, valuesOf, waysOut } from "./bellman.js";
import { type Mdp, requireMdp } from "./mdp.js";

export interface OptimalSolution extends Values {
  /** The best action of each state, or −1 where it is terminal. Of equally good ones, that which ends soonest. */
  policy: number[];
}

/**
 * The optimal values and policy, for an agent that sees the state. Sweeps of V ← max Q keep the digits of tiny
 * values, far from any reward. Where they are slow, as γ nears 1, solving for the greedy policy's values leaps ahead.
 */
export function solveOptimal(mdp: Mdp): OptimalSolution {
  requireMdp(mdp);
  const { model, gamma } = mdp;
  const evaluate = (policy: readonly number[]): Float64Array =>
    valuesOf(
      mdp,
      model.outcomes.map((choices, state) => choices.map((_, action) => Number(action === policy[state]))),
    );

  let values = gamma === 1 ? evaluate(waysOut(model, () => true)) : new Float64Array(model.states.length);
  for (let round = 0; !sweepUntilStill(mdp, values, round === 0 && gamma < 1 ? 1500 : 100); round++) {
    if (round === 1000) throw new PolicygradError("The optimal values did not settle. Lower gamma.");
    values = evaluate(greedyPolicy(mdp, values));
    const rounding = 2 * Math.max(toleranceOf(mdp, values), 1e-12 * largest(values));
    if (model.outcomes.every((_, state) => bestValue(mdp, values, state) - values[state] <= rounding)) break;
  }
  if (gamma === 1) requireEndingIsBest(mdp, values);
  return { ...describeValues(mdp, values), policy: greedyPolicy(mdp, values) };
}

/** Returns whether the values stopped moving. Sweeps run each way in turn, to carry news along a corridor at once. */
function sweepUntilStill(mdp: Mdp, values: Float64Array, sweeps: number): boolean {
  for (let sweep = 0; sweep < sweeps; sweep++) {
    let still = true;
    for (let turn = 0; turn < values.length; turn++) {
      const state = sweep % 2 === 0 ? turn : values.length - 1 - turn;
      const best = bestValue(mdp, values, state);
      still &&= Math.abs(best - values[state]) <= 1e-14 * Math.abs(best);
      values[state] = best;
    }
    if (still) return true;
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

/** Whether an action is as good as its state's best, but for rounding. */
function tiesOf(mdp: Mdp, values: Float64Array): (state: number, action: number) => boolean {
  const tolerance = toleranceOf(mdp, values);
  const floors = values
    .map((_, state) => bestValue(mdp, values, state))
    .map((best) => best - 1e-13 * Math.abs(best) - tolerance);
  return (state, action) => actionValue(mdp.model.outcomes[state][action], mdp.gamma, values) >= floors[state];
}

/** With γ = 1, walking in a circle ties with making progress, and rounding must not break that tie. */
function toleranceOf({ gamma }: Mdp, values: Float64Array): number {
  return gamma === 1 ? 1e-10 * largest(values) : 0;
}

function greedyPolicy(mdp: Mdp, values: Float64Array): number[] {
  const isTied = tiesOf(mdp, values);
  return waysOut(mdp.model, isTied).map((way, state) =>
    way >= 0 ? way : mdp.model.outcomes[state].findIndex((_, action) => isTied(state, action)),
  );
}

/** Where every way out costs something and a circle costs nothing, the best policy stays in the circle for ever. */
function requireEndingIsBest(mdp: Mdp, values: Float64Array): void {
  const { outcomes, states } = mdp.model;
  const isTied = tiesOf(mdp, values);
  const tolerance = toleranceOf(mdp, values);
  // From the best value down, so that a way out unravels in one pass.
  const losing = [...states.keys()]
    .filter((state) => values[state] < -tolerance)
    .sort((one, other) => values[other] - values[one]);
  const inside = new Set(losing);
  for (let before = Infinity; inside.size < before; ) {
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
