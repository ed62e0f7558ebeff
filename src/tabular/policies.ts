// Converts each form of policy for a finite MDP to a table π[state][action].
import { isList, isRecord, mustBe, show, UsageError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import type { Policy } from "../policy/policy.js";
import { requireSameSpaces } from "../spaces/describe.js";
import type { Discrete } from "../spaces/spaces.js";
import { type Mdp, masksOf } from "./mdp.js";
import type { QTable } from "./q-learning.js";

/** "uniform", a trained policy or a Q table; or for each state, by number or by name, an action or the probability of each. */
export type TabularPolicy =
  | "uniform"
  | Policy<Discrete, Discrete>
  | Pick<QTable, "probabilities">
  | readonly (number | ArrayLike<number>)[]
  | Record<string, string | Record<string, number>>;

/** π[state][action]. A terminal state's row is empty. */
export function tableOf(mdp: Mdp, policy: TabularPolicy): number[][] {
  const { states, actions, outcomes } = mdp.model;
  const rowOf = rowReader(mdp, policy);
  return outcomes.map((choices, state) => {
    if (choices.length === 0) return [];
    const given = rowOf(state);
    const row = isList(given) ? (Array.from(given) as number[]) : [];
    const total = row.reduce((sum, probability) => sum + probability, 0);
    const legal =
      row.length === actions.length &&
      row.every((probability, action) => probability === 0 || (probability > 0 && choices[action].length > 0));
    if (legal && Math.abs(total - 1) < 1e-5) return row.map((probability) => probability / total);
    const own = actions.filter((_, action) => choices[action].length > 0);
    throw new UsageError(
      mustBe(
        `The policy in state ${show(states[state])}`,
        given,
        `probabilities that sum to 1 over its actions ${show(own)}`,
      ),
    );
  });
}

function rowReader(mdp: Mdp, policy: TabularPolicy): (state: number) => unknown {
  const { states, actions, observations } = mdp.model;
  if (policy === "uniform")
    return rowReader(mdp, softmaxTable(mdp, new Float64Array(mdp.observationSpace.n * actions.length)));
  if (Array.isArray(policy))
    return (state) =>
      typeof policy[state] === "number" ? actions.map((_, action) => Number(action === policy[state])) : policy[state];
  if (!isRecord(policy)) throw new UsageError(mustBe("The policy", policy, '"uniform", a trained policy or a table'));
  if (typeof policy.probabilities === "function") {
    const trained = policy as unknown as Policy;
    const masks = masksOf(mdp.model);
    if (trained.spec) requireSameSpaces(trained.spec, mdp);
    return (state) => trained.probabilities(observations[state], { mask: masks?.[state] });
  }
  return (state) => {
    const given = (policy as Record<string, unknown>)[states[state]];
    const byAction = isRecord(given) ? given : given === undefined ? {} : { [`${given}`]: 1 };
    refuseUnknownKeys(byAction, actions, "action");
    return actions.map((action) => (Object.hasOwn(byAction, action) ? byAction[action] : 0));
  };
}

/** The table policy with parameters θ[observation · actions + action]: π ∝ exp θ, over each state's legal actions. */
export function softmaxTable({ model, observationSpace }: Mdp, parameters: ArrayLike<number>): number[][] {
  const count = observationSpace.n * model.actions.length;
  if (parameters?.length !== count)
    throw new UsageError(mustBe("parameters", parameters, `a flat list of ${count} numbers`));
  return model.outcomes.map((choices, state) => {
    const first = model.observations[state] * choices.length;
    const preferences = choices.map((list, action) => (list.length > 0 ? parameters[first + action] : -Infinity));
    const largest = preferences.reduce((most, preference) => Math.max(most, preference), -Infinity);
    const weights = preferences.map((preference) => Math.exp(preference - largest));
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return weights.map((weight) => weight / total);
  });
}
