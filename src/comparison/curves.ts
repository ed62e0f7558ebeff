// Learning curves: the score of each method's policy at evenly spaced points of a run, over several seeds.

import type { EnvDefinition } from "../environment/contract.js";
import { evaluate } from "../evaluation/evaluate.js";
import type { Rule } from "../evaluation/players.js";
import type { Options } from "../options/options.js";
import { loadPolicy, type Policy } from "../policy/policy.js";
import type { Discrete } from "../spaces/spaces.js";
import { describeValues, valuesOf } from "../tabular/bellman.js";
import { isMdp, type Mdp } from "../tabular/mdp.js";
import { type TabularPolicy, tableOf } from "../tabular/policies.js";
import { qLearning } from "../tabular/q-learning.js";
import { train } from "../training/train.js";
import { type Measurement, measure } from "./gradient-stats.js";

export interface Curve {
  name: string;
  /** The mean score over the seeds at each point, with its standard error. */
  points: (Measurement & { steps: number })[];
}

interface CurveConfig {
  readonly env: EnvDefinition;
  readonly gamma: number;
  readonly steps: number;
  readonly seeds: readonly number[];
  readonly signal: AbortSignal | undefined;
}

const POINTS = 10;
const EPISODES_PER_POINT = 20;
/** With more states than this, solving the MDP at every point would take longer than training. */
const EXACT_STATES = 1000;

/** Whether a curve shows the exact J, rather than the mean return of sampled episodes. */
export function scoresExactly(env: EnvDefinition): env is Mdp {
  return isMdp(env) && env.model.states.length <= EXACT_STATES;
}

export function policyGradientCurve(name: string, options: Options, config: CurveConfig): Promise<Curve> {
  const { env, steps, signal } = config;
  return recordCurve(name, config, (seed, onSteps) =>
    train({
      ...options,
      env,
      steps,
      seed,
      signal,
      onReport: (report, snapshot) =>
        onSteps(report.steps, async () => {
          const policy = await loadPolicy(snapshot());
          return score(config, seed, policy, policy);
        }),
    }),
  );
}

export function qLearningCurve(config: CurveConfig & { env: EnvDefinition<Discrete, Discrete> }): Promise<Curve> {
  const { env, steps, gamma, signal } = config;
  return recordCurve("Q-learning, ε = 0.1", config, (seed, onSteps) =>
    qLearning({
      env,
      steps,
      seed,
      gamma,
      signal,
      onReport: (taken, table) => onSteps(taken, () => score(config, seed, table.policy, table)),
    }),
  );
}

/** Runs `learn` for each seed. It must call `onSteps` as it trains, which scores the policy at each point passed. */
async function recordCurve(
  name: string,
  { steps, seeds, signal }: CurveConfig,
  learn: (seed: number, onSteps: (taken: number, score: () => Promise<number>) => Promise<void>) => Promise<unknown>,
): Promise<Curve> {
  const pointSteps = Array.from({ length: POINTS }, (_, point) => Math.ceil((steps * (point + 1)) / POINTS));
  const scores = pointSteps.map((): number[] => []);
  for (const seed of seeds) {
    let point = 0;
    await learn(seed, async (taken, scoreNow) => {
      if (!(taken >= pointSteps[point])) return;
      const value = await scoreNow();
      while (taken >= pointSteps[point]) scores[point++].push(value);
    });
    signal?.throwIfAborted();
  }
  return { name, points: pointSteps.map((taken, point) => ({ steps: taken, ...measure(scores[point]) })) };
}

async function score(
  { env, gamma, signal }: CurveConfig,
  seed: number,
  policy: Policy | Rule,
  table: TabularPolicy,
): Promise<number> {
  if (!scoresExactly(env))
    return (await evaluate({ policy, env, episodes: EPISODES_PER_POINT, seed, signal })).meanReturn;
  const mdp = { ...env, gamma };
  return describeValues(mdp, valuesOf(mdp, tableOf(mdp, table))).objective;
}
