// Turns a trained policy, a user's function or "random" into a `Player` that the collector can use.
import { mustBe, SpaceError, UsageError } from "../base/errors.js";
import type { Random } from "../base/random.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import type { Arena } from "../kernels/arena.js";
import { Actor } from "../policy/actor.js";
import { type Policy, requirePolicy } from "../policy/policy.js";
import type { PolicySpec } from "../policy/spec.js";
import type { Player } from "../rollout/collector.js";
import { randomActions } from "../rollout/random-actions.js";
import { type ChooseActions, RolloutBuffer } from "../rollout/rollout-buffer.js";
import { requireSameSpaces } from "../spaces/describe.js";
import { type Layouts, layOut } from "../spaces/layout.js";
import type { Action, Categories, Observation, Space, Unchecked } from "../spaces/spaces.js";
import { flatten, isLegal, listLengths, readObservation, unflattenCategories } from "../spaces/values.js";

/** The initial capacity of a player's buffers, in rows. A rollout buffer grows if it needs more. */
const INITIAL_ROWS = 32;

/** A policy written as code. `mask` has a 1 for each legal choice, if the environment has masks. */
export type Rule<O extends Space = Unchecked, A extends Space = Unchecked> = (
  observation: Action<O>,
  context: { mask: Categories<A> | undefined; random: Random },
) => Observation<A>;

/** The structural type of a `Policy`. An exported module's policy has this shape, but cannot name our class. */
interface TrainedPolicy<O extends Space, A extends Space> extends Pick<Policy, "actionRepeat" | "toBytes"> {
  act(observation: Observation<O>, options: never): Action<A>;
}

/** Anything that can choose actions: a trained policy, a function, or "random". */
export type PolicyLike<O extends Space = Unchecked, A extends Space = Unchecked> =
  TrainedPolicy<O, A> | Rule<O, A> | "random";

/** What is needed to build a player: the environment, memory to allocate from, and whether actions are masked. */
export interface EnvContext {
  readonly env: EnvDefinition;
  readonly arena: Arena;
  readonly masked: boolean;
}

/** Throws unless `policyLike` can play this environment. `field` is its name in the error message. */
export function requirePolicyLike(field: string, policyLike: PolicyLike, env: EnvDefinition): void {
  if (policyLike === "random" || typeof policyLike === "function") return;
  const policy = policyLike as Policy;
  requirePolicy(field, policy, 'a policy from train or loadPolicy, a function, or "random"');
  requireSameSpaces(policy.spec, env, field);
}

export function requireOpponent(opponent: PolicyLike, env: EnvDefinition, actionRepeat: number): void {
  if (seatsOf(env) === 1)
    throw new UsageError(`An opponent needs a seat, and "${env.name}" has no second: give it players or agents.`);
  requirePolicyLike("opponent", opponent, env);
  if (typeof opponent === "object" && opponent.actionRepeat !== actionRepeat)
    throw new UsageError(
      mustBe("The opponent's actionRepeat", opponent.actionRepeat, `${actionRepeat}, like the other's`),
    );
}

export function playerOf(policyLike: PolicyLike, envContext: EnvContext, temperature = 1): Player {
  if (typeof policyLike === "object") {
    const data = (policyLike as Policy).toData();
    const player = networkPlayer(data.spec, envContext, temperature);
    player.actor.load(data);
    return player;
  }
  const layouts = layOut(envContext.env);
  const act = policyLike === "random" ? randomActions(layouts.action) : actionsByRule(policyLike, layouts);
  return { act, rollout: new RolloutBuffer(envContext.arena, { layouts, masked: envContext.masked }, INITIAL_ROWS) };
}

export interface NetworkPlayer extends Player {
  /** The caller must load a policy into this actor before it plays. */
  readonly actor: Actor;
}

export function networkPlayer(spec: PolicySpec, { env, arena, masked }: EnvContext, temperature = 1): NetworkPlayer {
  if (spec.masked && !masked) {
    throw new UsageError(
      `The policy was trained with action masks, but the environment "${env.name}" has no actionMask().`,
    );
  }
  const actor = new Actor(arena, spec, INITIAL_ROWS);
  return {
    actor,
    rollout: new RolloutBuffer(
      arena,
      { layouts: actor.layouts, masked, hiddenSize: spec.memory, frames: spec.frames },
      INITIAL_ROWS,
    ),
    act(columns, first, count, streams) {
      actor.drawNoise(columns, first, count, streams);
      actor.sampleActions(columns, first, count, temperature);
    },
  };
}

/** Lets a rule choose actions. As with a trained policy, each action is clipped to its bounds and must be legal. */
export function actionsByRule(rule: Rule, layouts: Layouts): ChooseActions {
  const { observation, action } = layouts;
  const [low, high] = [action.bounds("low"), action.bounds("high")];
  return (columns, first, count, streams) => {
    const { masks, actions } = columns;
    for (let row = first; row < first + count; row++) {
      const mask =
        masks && unflattenCategories(action, masks, row * action.categoryCount, listLengths(layouts, columns, row));
      const chosen = rule(readObservation(observation, columns, row), {
        mask,
        random: streams[row - first].random,
      });
      const at = row * action.size;
      flatten(action, chosen, actions, at, "The action");
      for (let index = 0; index < action.continuousSize; index++)
        actions[at + index] = Math.max(low[index], Math.min(high[index], actions[at + index]));
      if (masks && !isLegal(action, actions, masks, row))
        throw new SpaceError(
          mustBe(
            "The action",
            chosen,
            action.pointsToList ? "one that the list and the mask allow" : "one that the mask allows",
          ),
        );
    }
  };
}
