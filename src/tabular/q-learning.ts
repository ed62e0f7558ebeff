import { UsageError } from "../base/errors.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { Yielder } from "../base/yielder.js";
import { checkDefinition, type EnvDefinition, requireSingleAgent } from "../environment/contract.js";
import { withEnvSession } from "../evaluation/play-episodes.js";
import { playerOf, type Rule } from "../evaluation/players.js";
import { fraction, whole } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { COMMON_DEFAULTS, seedType } from "../options/table.js";
import { Collector } from "../rollout/collector.js";
import type { Discrete } from "../spaces/spaces.js";
import { sampleFrom } from "./mdp.js";

interface Settings {
  steps: number;
  seed: number;
  gamma: number;
  learningRate: number;
  /** The probability of a random action. */
  epsilon: number;
  /** Called every few steps, with the table so far. */
  onReport: ((steps: number, table: QTable) => unknown) | undefined;
  /** Aborting makes `qLearning` reject. */
  signal: AbortSignal | undefined;
}

export interface QLearningRequest extends Partial<Settings> {
  env: EnvDefinition<Discrete, Discrete>;
}

export interface QTable {
  /** Q[observation][action], each counted from its space's start. */
  readonly actionValues: number[][];
  /** The ε-greedy behaviour policy: as probabilities, and as a function for `evaluate`. */
  probabilities(observation: number, options?: { mask?: ArrayLike<boolean | number> }): number[];
  readonly policy: Rule<Discrete, Discrete>;
}

/** Q-learning is off-policy, so it may act on a table that is this many steps old. */
const STEPS_PER_BATCH = 16;
const TABLE_LIMIT = 10_000_000;

export function suitsQLearning(env: EnvDefinition): env is EnvDefinition<Discrete, Discrete> {
  const { observationSpace: seen, actionSpace: chosen } = env;
  return seen.type === "discrete" && chosen.type === "discrete" && seen.n * chosen.n <= TABLE_LIMIT;
}

/**
 * Tabular Q-learning (Watkins, 1989), a value-based method to compare policy gradients with:
 *
 *   Q(s, a) ← Q(s, a) + learningRate · (r + γ · max Q(s′, ·) − Q(s, a))
 */
export async function qLearning({ env: definition, ...given }: QLearningRequest): Promise<QTable> {
  const env = checkDefinition(definition as EnvDefinition);
  if (!suitsQLearning(env)) {
    throw new UsageError(
      `Q-learning needs discrete observations and actions, with at most ${TABLE_LIMIT} pairs of them.`,
    );
  }
  const { steps, seed, gamma, learningRate, epsilon, onReport, signal } = parseSettings<Settings>("option", given, {
    steps: [whole(1), 100_000],
    seed: [seedType, 1],
    gamma: [fraction, env.gamma ?? COMMON_DEFAULTS.gamma],
    learningRate: [fraction, 0.1],
    epsilon: [fraction, 0.1],
    onReport: [undefined, undefined],
    signal: [undefined, undefined],
  });
  requireSingleAgent(env, "Q-learning");
  const result = createTable(env, epsilon);
  const { actionValues } = result;
  // An episode's final observation comes with no mask, so the latest mask of each observation is kept.
  const masks: (number[] | undefined)[] = [];
  const behave: Rule<Discrete, Discrete> = (observation, context) => {
    masks[observation - env.observationSpace.start] = context.mask;
    return result.policy(observation, context);
  };
  return withEnvSession(env, { count: 1, seed }, async (session) => {
    const player = playerOf(behave, session);
    const collector = new Collector(session.vectorEnv, {
      players: [player],
      seed: deriveSeed(seed, Purpose.training),
      maxSteps: env.maxSteps,
      stepCap: Infinity,
      record: true,
    });
    const yielder = new Yielder(signal);
    for (let taken = 0; taken < steps; taken += STEPS_PER_BATCH) {
      await collector.collectSteps(Math.min(STEPS_PER_BATCH, steps - taken), yielder);
      const { observations, actions, rewards } = player.rollout.columns;
      for (const { rows, finalRow } of player.rollout.segments) {
        rows.forEach((row, step) => {
          const nextRow = rows[step + 1] ?? finalRow;
          const nextValue =
            nextRow === undefined ? 0 : bestOf(actionValues[observations[nextRow]], masks[observations[nextRow]]);
          const values = actionValues[observations[row]];
          values[actions[row]] += learningRate * (rewards[row] + gamma * nextValue - values[actions[row]]);
        });
      }
      await onReport?.(Math.min(taken + STEPS_PER_BATCH, steps), result);
    }
    return result;
  });
}

function createTable({ observationSpace, actionSpace }: EnvDefinition<Discrete, Discrete>, epsilon: number): QTable {
  const actionValues = Array.from({ length: observationSpace.n }, () => new Array<number>(actionSpace.n).fill(0));
  const probabilities: QTable["probabilities"] = (observation, { mask } = {}) => {
    const row = actionValues[observation - observationSpace.start];
    const best = bestOf(row, mask);
    const legal = row.filter((_, action) => !mask || mask[action]);
    const ties = legal.filter((value) => value === best).length;
    return row.map((value, action) =>
      mask && !mask[action] ? 0 : epsilon / legal.length + (value === best ? (1 - epsilon) / ties : 0),
    );
  };
  const policy: QTable["policy"] = (observation, { mask, random }) => {
    const choices = probabilities(observation, { mask }).map((probability, action) => ({ probability, action }));
    const possible = choices.filter((choice) => choice.probability > 0);
    return actionSpace.start + sampleFrom(possible, random()).action;
  };
  return { actionValues, probabilities, policy };
}

function bestOf(row: readonly number[], mask: ArrayLike<boolean | number> | undefined): number {
  return row.reduce((best, value, action) => (!mask || mask[action] ? Math.max(best, value) : best), -Infinity);
}
