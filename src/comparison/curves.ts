// Learning curves: how good each method's policy is at even marks along a run, over several seeds.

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
import { type Measurement, measure } from "./spread.js";

export interface Curve {
  name: string;
  /** The mean over the seeds at each mark, with its standard error. */
  points: (Measurement & { steps: number })[];
}

interface Course {
  readonly env: EnvDefinition;
  readonly gamma: number;
  readonly steps: number;
  readonly seeds: readonly number[];
  readonly signal: AbortSignal | undefined;
}

const MARKS = 10;
const EPISODES_AT_A_MARK = 20;
/** Beyond this many states, solving at every mark would take longer than learning. */
const EXACT_STATES = 1000;

/** Whether a curve shows the exact J, rather than the mean return of sampled episodes. */
export function scoresExactly(env: EnvDefinition): env is Mdp {
  return isMdp(env) && env.model.states.length <= EXACT_STATES;
}

export function policyGradientCurve(name: string, options: Options, course: Course): Promise<Curve> {
  const { env, steps, signal } = course;
  return follow(name, course, (seed, reach) =>
    train({
      ...options,
      env,
      steps,
      seed,
      signal,
      onReport: (report, snapshot) =>
        reach(report.steps, async () => {
          const policy = await loadPolicy(snapshot());
          return score(course, seed, policy, policy);
        }),
    }),
  );
}

export function qLearningCurve(course: Course & { env: EnvDefinition<Discrete, Discrete> }): Promise<Curve> {
  const { env, steps, gamma, signal } = course;
  return follow("Q-learning, ε = 0.1", course, (seed, reach) =>
    qLearning({
      env,
      steps,
      seed,
      gamma,
      signal,
      onReport: (taken, table) => reach(taken, () => score(course, seed, table.policy, table)),
    }),
  );
}

/** `learn` calls `reach` as it goes, which scores the policy whenever a mark has been passed. */
async function follow(
  name: string,
  { steps, seeds, signal }: Course,
  learn: (seed: number, reach: (taken: number, score: () => Promise<number>) => Promise<void>) => Promise<unknown>,
): Promise<Curve> {
  const marks = Array.from({ length: MARKS }, (_, mark) => Math.ceil((steps * (mark + 1)) / MARKS));
  const scores = marks.map((): number[] => []);
  for (const seed of seeds) {
    let mark = 0;
    await learn(seed, async (taken, scoreNow) => {
      if (!(taken >= marks[mark])) return;
      const value = await scoreNow();
      while (taken >= marks[mark]) scores[mark++].push(value);
    });
    signal?.throwIfAborted();
  }
  return { name, points: marks.map((taken, mark) => ({ steps: taken, ...measure(scores[mark]) })) };
}

async function score(
  { env, gamma, signal }: Course,
  seed: number,
  policy: Policy | Rule,
  table: TabularPolicy,
): Promise<number> {
  if (!scoresExactly(env))
    return (await evaluate({ policy, env, episodes: EPISODES_AT_A_MARK, seed, signal })).meanReturn;
  const mdp = { ...env, gamma };
  return describeValues(mdp, valuesOf(mdp, tableOf(mdp, table))).objective;
}
