// Those who can be evaluated: a trained policy, a user's own rule, or chance.
import { BLOCK_ROWS } from "../algorithms/models.js";
import { mustBe, SpaceError } from "../base/errors.js";
import type { Random } from "../base/random.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { Arena } from "../kernels/arena.js";
import { Actor } from "../policy/actor.js";
import { type Policy, requirePolicy } from "../policy/policy.js";
import type { Decide } from "../rollout/collector.js";
import { requireSameSpaces } from "../spaces/describe.js";
import { type Layout, type Layouts, layOut } from "../spaces/layout.js";
import {
  type Action,
  type Categories,
  type Observation,
  type Space,
  UNBOUNDED,
  type Unchecked,
} from "../spaces/spaces.js";
import { flatten, isLegal, unflatten, unflattenCategories } from "../spaces/values.js";

/** A policy written as code. `mask` has a 1 for each legal choice, if the environment has masks. */
export type Rule<O extends Space = Unchecked, A extends Space = Unchecked> = (
  observation: Action<O>,
  context: { mask: Categories<A> | undefined; random: Random },
) => Observation<A>;

export interface Player {
  readonly decide: Decide;
  readonly needsMask: boolean;
  readonly actionRepeat?: number;
}

export function playerOf(
  policy: Policy | Rule | "random",
  env: EnvDefinition,
  arena: Arena,
  temperature: number,
): Player {
  if (policy === "random") return { decide: decideAtRandom(layOut(env).action), needsMask: false };
  if (typeof policy === "function") return { decide: decideByRule(policy, layOut(env)), needsMask: false };
  requirePolicy("policy", policy, 'a policy from train or loadPolicy, a function, or "random"');
  requireSameSpaces(policy.spec, env);
  const actor = new Actor(arena, policy.spec, BLOCK_ROWS).load(policy.toData());
  return {
    decide: decideByActor(actor, temperature),
    needsMask: policy.spec.masked,
    actionRepeat: policy.actionRepeat,
  };
}

export function decideByActor(actor: Actor, temperature: number): Decide {
  return (decisions, first, count, streams) => {
    actor.draw(decisions, first, count, streams);
    actor.decide(decisions, first, count, temperature);
  };
}

/** A rule's action is held to what a trained policy could do: it is clipped to its bounds, and must be legal. */
export function decideByRule(rule: Rule, { observation, action }: Layouts): Decide {
  const [low, high] = [action.bounds("low"), action.bounds("high")];
  return ({ observations, masks, actions }, first, count, streams) => {
    for (let row = first; row < first + count; row++) {
      const mask = masks && unflattenCategories(action, masks, row * action.categories);
      const chosen = rule(unflatten(observation, observations, row * observation.size), {
        mask,
        random: streams[row - first].random,
      });
      const at = row * action.size;
      flatten(action, chosen, actions, at, "The action");
      for (let index = 0; index < action.numbers; index++)
        actions[at + index] = Math.max(low[index], Math.min(high[index], actions[at + index]));
      if (masks && !isLegal(action, actions, masks, row))
        throw new SpaceError(mustBe("The action", chosen, "one that the mask allows"));
    }
  };
}

/** Uniform over the legal choices and between finite bounds; a clipped standard normal where a bound is missing. */
export function decideAtRandom(action: Layout): Decide {
  const [low, high] = [action.bounds("low"), action.bounds("high")];
  return ({ masks, actions }, first, count, streams) => {
    for (let row = first; row < first + count; row++) {
      const { random } = streams[row - first];
      let at = row * action.size;
      for (let index = 0; index < action.numbers; index++) {
        const bounded = high[index] - low[index] < UNBOUNDED;
        actions[at++] = bounded
          ? random.uniform(low[index], high[index])
          : Math.max(low[index], Math.min(high[index], random.normal()));
      }
      let start = row * action.categories;
      for (const choices of action.choices) {
        do actions[at] = random.int(choices);
        while (masks && !masks[start + actions[at]]);
        at++;
        start += choices;
      }
    }
  };
}
