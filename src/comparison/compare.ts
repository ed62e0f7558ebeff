import { AGENT_OPTIONS, type Agent, createAgent } from "../agent/agent.js";
import { isRecord, mustBe, UsageError } from "../base/errors.js";
import { thenClose } from "../base/resources.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import { dot } from "../base/statistics.js";
import { checkDefinition, type EnvDefinition } from "../environment/contract.js";
import { whole } from "../options/option-types.js";
import type { Coefficients, Options } from "../options/options.js";
import { parseOptions, parseValue, requireRecord } from "../options/parse.js";
import { COMMON_DEFAULTS } from "../options/table.js";
import { layOut } from "../spaces/layout.js";
import type { Space } from "../spaces/spaces.js";
import { exactGradient } from "../tabular/gradient.js";
import { isMdp } from "../tabular/mdp.js";
import { suitsQLearning } from "../tabular/q-learning.js";
import { type Curve, policyGradientCurve, qLearningCurve, scoresExactly } from "./curves.js";
import { ESTIMATORS, weightsOf } from "./estimators.js";
import { type GradientQuality, GradientStats } from "./gradient-stats.js";

/** These defaults omit whatever would hide the differences between estimators. Standardising is itself a baseline. */
export const COMPARE_DEFAULTS = {
  steps: 50_000,
  seed: 1,
  episodesPerUpdate: 16,
  lambda: 0.9,
  discountGradient: true,
  optimizer: "adam",
  maxGradientNorm: "none",
} as const satisfies Options;

export const COMPARE_OPTIONS = [...AGENT_OPTIONS, "steps", "episodesPerUpdate", "lambda", "discountGradient"] as const;

export interface CompareRequest<O extends Space = Space, A extends Space = Space>
  extends Pick<Options, (typeof COMPARE_OPTIONS)[number]> {
  env: EnvDefinition<O, A>;
  /** How many batches each estimator is measured on: 200 by default. */
  batches?: number;
  /** How many runs each curve is the mean of: 5 by default. With 0 there are no curves. */
  seeds?: number;
  /** Called with the comparison so far, after the estimators are measured and after each curve. */
  onProgress?: (comparison: Comparison) => unknown;
  /** Aborting makes `compare` reject. */
  signal?: AbortSignal;
}

export interface Comparison {
  gamma: number;
  batches: number;
  episodesPerBatch: number;
  seeds: number;
  /** The length of the true gradient at the starting policy, if the environment is a finite MDP. */
  gradientNorm: number | null;
  estimators: (GradientQuality & { name: string })[];
  /** What the curves show. */
  score: "exact J" | "mean return";
  curves: Curve[];
}

/** Before the estimators are measured, the critic is fitted on this many separate batches. */
const FITTING_BATCHES = 100;

/** Measures five gradient estimators on the same episodes of the initial policy, and then trains with each of them. */
export async function compare<O extends Space, A extends Space>(request: CompareRequest<O, A>): Promise<Comparison> {
  requireRecord("The argument of compare", request, "{ env, …options }");
  const { env: definition, batches: givenBatches = 200, seeds: givenSeeds = 5, onProgress, signal, ...given } = request;
  refuseUnknownKeys(given, [...COMPARE_OPTIONS, "batches", "seeds"], "option");
  const env = checkDefinition(definition as EnvDefinition);
  const batches = parseValue<number>("batches", whole(3, 1e6), givenBatches);
  const seeds = parseValue<number>("seeds", whole(0, 1000), givenSeeds);
  const { steps, episodesPerUpdate, lambda, discountGradient, ...shared } = withDefaults(env, parseOptions(given));
  const { gamma, seed } = shared;
  const episodesPerBatch = parseValue<number>("episodesPerUpdate", whole(1), episodesPerUpdate);

  const agent = await createAgent({ ...shared, env, signal });
  const comparison: Comparison = await thenClose(agent, async () => {
    await fitCritic(agent, episodesPerBatch, shared.learningRate);
    const trueGradient = isMdp(env) ? await exactGradient({ ...env, gamma }, agent) : undefined;
    const estimators = Object.entries(ESTIMATORS).map(([name, options]) => ({
      name,
      options,
      stats: new GradientStats(agent.parameters.length, trueGradient),
    }));
    for (let batch = 0; batch < batches; batch++) {
      const episodes = await agent.sample(episodesPerBatch);
      const trajectories = agent.trajectories(episodes);
      for (const { options, stats } of estimators) {
        const weights = weightsOf({ ...options, discountGradient }, trajectories, { gamma, lambda } as Coefficients);
        stats.add(agent.surrogate(episodes, weights).gradient);
      }
    }
    return {
      gamma,
      batches,
      episodesPerBatch,
      seeds,
      gradientNorm: trueGradient ? Math.sqrt(dot(trueGradient, trueGradient)) : null,
      estimators: estimators.map(({ name, stats }) => ({ name, ...stats.quality() })),
      score: scoresExactly(env) ? "exact J" : "mean return",
      curves: [],
    };
  });
  await onProgress?.(comparison);
  if (seeds === 0) return comparison;

  const config = { env, gamma, steps, signal, seeds: Array.from({ length: seeds }, (_, index) => seed + index) };
  // The factor γᵗ makes the estimators comparable, but training without it gives better undiscounted returns.
  const discounted = given.discountGradient ?? scoresExactly(env);
  const common: Options = { preset: "textbook", ...shared, episodesPerUpdate, discountGradient: discounted };
  const runs = Object.entries(ESTIMATORS).map(([name, own]) => {
    const options = { ...common, ...own };
    return () => policyGradientCurve(name, own.algorithm === "a2c" ? { ...options, lambda } : options, config);
  });
  if (suitsQLearning(env)) runs.push(() => qLearningCurve({ ...config, env }));
  for (const run of runs) {
    comparison.curves.push(await run());
    await onProgress?.(comparison);
  }
  return comparison;
}

/** The default policy is a table for discrete observations, and otherwise a small network on normalised inputs. */
function withDefaults(
  env: EnvDefinition,
  given: Options,
): Options & Record<"steps" | "seed" | "gamma" | "lambda" | "learningRate", number> {
  const table = env.observationSpace.type === "discrete" && !given.hidden?.length;
  const continuous = layOut(env).action.continuousSize > 0;
  const options = {
    ...COMPARE_DEFAULTS,
    ...(table ? { hidden: [], bias: false, learningRate: 0.05 } : { hidden: [32], learningRate: 0.01 }),
    ...(continuous && { scaleActions: true }),
    gamma: env.gamma ?? COMMON_DEFAULTS.gamma,
    normalizeObservations: !given.initialParameters,
    normalizeRewards: true,
    ...given,
  };
  if (isRecord(options.lambda)) throw new UsageError(mustBe("Option lambda", options.lambda, "a constant"));
  return options as ReturnType<typeof withDefaults>;
}

async function fitCritic(agent: Agent, episodes: number, learningRate: number): Promise<void> {
  for (let batch = 0; batch < FITTING_BATCHES; batch++) {
    await agent.fitValues(await agent.sample(episodes), { learningRate: learningRate * (1 - batch / FITTING_BATCHES) });
  }
}
