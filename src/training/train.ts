import { isRecord, mustBe, UsageError } from "../base/errors.js";
import { thenClose } from "../base/resources.js";
import { checkDefinition, type EnvDefinition } from "../environment/contract.js";
import { formFor } from "../environment/flat-forms.js";
import type { Estimator } from "../estimators/trajectory.js";
import { allowsMoreCopies } from "../evaluation/evaluator.js";
import { type PolicyLike, requireOpponent } from "../evaluation/players.js";
import type { Occupancy } from "../evaluation/probes.js";
import { FALSE_BOUNDS_FIX, findFalseBounds, measureOccupancy } from "../evaluation/probes.js";
import type { Backend, Options, ResolvedOptions } from "../options/options.js";
import { optionGroups } from "../options/table.js";
import { writePolicy } from "../policy/file.js";
import { Policy, requirePolicy } from "../policy/policy.js";
import type { Rating } from "../selfplay/elo-evaluator.js";
import { requireSameSpaces } from "../spaces/describe.js";
import type { Space, Unchecked } from "../spaces/spaces.js";
import type { Report, TrainingStats } from "./progress.js";
import { resolveOptions } from "./resolve-options.js";
import { Trainer, type TrainerSettings } from "./trainer.js";

export interface TrainRequest<O extends Space = Unchecked, A extends Space = Unchecked> extends Options {
  env: EnvDefinition<O, A>;
  /** Called after each update; a promise is waited for. `snapshot` gives the policy's file as it is now. */
  onReport?: (report: Report, snapshot: () => Uint8Array) => unknown;
  /** Your own weights for each step, in place of the algorithm's. */
  estimator?: Estimator;
  /** A policy to fine-tune, with the same spaces. The run takes its network, its normaliser and its critic. */
  startFrom?: Policy;
  /** In a game, a policy or a rule of your own, or "random", to take the other seats. */
  opponent?: PolicyLike<NoInfer<O>, NoInfer<A>>;
  /** Aborting ends the run within a moment. It still resolves, with the policy so far. */
  signal?: AbortSignal;
}

export interface TrainResult<O extends Space = Unchecked, A extends Space = Unchecked>
  extends TrainingStats,
    Partial<Rating> {
  policy: Policy<O, A>;
  /** How many episodes `meanReturn` and `meanLength` are over. */
  recentEpisodes: number;
  /** What ended the run. */
  stoppedBy: "steps" | "stopAt" | "signal";
  /** Every option, as the run used it. */
  options: ResolvedOptions;
  backend: Backend;
  threads: number;
}

/**
 * Trains a policy.
 * @example const { policy } = await train({ env: cartpole(), algorithm: "ppo", steps: 100_000, seed: 1 });
 */
export async function train<O extends Space, A extends Space>(request: TrainRequest<O, A>): Promise<TrainResult<O, A>> {
  return trainWithConfig(await configureWithoutFolder(request));
}

export async function configureWithoutFolder(request: TrainRequest): Promise<RunConfig> {
  const config = await configureNewRun(request);
  const stray = Object.keys(optionGroups.Folder).find((name) => request[name as keyof Options] !== undefined);
  if (stray) throw new UsageError(`Option ${stray} would have no effect: it is for a run folder, and there is no out.`);
  return config;
}

export async function trainWithConfig(config: RunConfig): Promise<TrainResult> {
  const trainer = await Trainer.open(config);
  return thenClose(trainer, async () => {
    await trainer.learn((report) => config.onReport?.(report, snapshotOf(trainer)), config.signal);
    return resultOf(trainer);
  });
}

/** A request that has been checked, with all its options resolved. */
export interface RunConfig extends TrainerSettings, Pick<TrainRequest, "onReport" | "signal"> {}

/** Also probes the environment, unless it may allow only the one copy that training uses. */
export async function configureNewRun(given: TrainRequest): Promise<RunConfig> {
  const request = given?.startFrom ? { ...given, env: await formFor(given.env, given.startFrom.spec) } : given;
  const config = configureRun(request);
  const { env, options, startFrom, signal } = config;
  if (!allowsMoreCopies(env, options)) return config;
  const settings = { ...options, signal };
  const chosen = request.scaleActions ?? env.tuned?.[options.algorithm]?.scaleActions;
  try {
    const problem =
      options.scaleActions && chosen === undefined && !startFrom && (await findFalseBounds(env, settings));
    if (problem) throw new UsageError(`Environment "${env.name}": ${problem} ${FALSE_BOUNDS_FIX}`);
    const occupancy = await measureOccupancy(env, settings);
    return occupancy ? configureRun(request, occupancy) : config;
  } catch (error) {
    // An aborted run still starts, and resolves with its first policy.
    if (signal?.aborted && error === signal.reason) return config;
    throw error;
  }
}

export function configureRun(request: TrainRequest, occupancy?: Occupancy): RunConfig {
  if (!isRecord(request as unknown))
    throw new UsageError(mustBe("The argument of train", request, "{ env, …options }"));
  const { env: definition, onReport, estimator, startFrom, opponent, signal, ...given } = request;
  for (const [name, value] of Object.entries({ onReport, estimator })) {
    if (value !== undefined && typeof value !== "function") throw new UsageError(mustBe(name, value, "a function"));
  }
  const env = checkDefinition(definition as EnvDefinition);
  if (startFrom !== undefined) {
    requirePolicy("startFrom", startFrom);
    requireSameSpaces(startFrom.spec, env);
  }
  const options = resolveOptions(given, env, {
    start: startFrom?.spec,
    hasOpponent: opponent !== undefined,
    occupancy,
  });
  if (opponent !== undefined) requireOpponent(opponent, env, options.actionRepeat);
  return { env, options, onReport, estimator, startFrom, opponent, signal };
}

/** Returns a function that gives the policy's file as it is at the time of the call. */
export function snapshotOf({ learner }: Trainer): () => Uint8Array {
  return () => writePolicy(learner.savePolicy());
}

export function resultOf(trainer: Trainer, policy = trainer.learner.savePolicy()): TrainResult {
  const { options, device, progress, finished } = trainer;
  const stoppedBy = progress.reached(options.stopAt) ? "stopAt" : finished ? "steps" : "signal";
  return {
    policy: Policy.from(policy),
    ...progress.stats(),
    recentEpisodes: progress.recentEpisodes,
    ...trainer.sampler.league?.elo.latest,
    stoppedBy,
    options,
    backend: device.backend,
    threads: device.pool.threads,
  };
}
