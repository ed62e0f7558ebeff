import { isRecord, mustBe, UsageError } from "../base/errors.js";
import { type Backend, coefficientsAt, type Options, type ResolvedOptions } from "../base/options.js";
import { Pacer } from "../base/pacer.js";
import { mean } from "../base/statistics.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { closeAfterFailure } from "../environment/local-copies.js";
import type { Estimator } from "../estimators/trajectory.js";
import { writePolicy } from "../policy/file.js";
import { Policy } from "../policy/policy.js";
import type { EnvironmentRecord } from "../policy/spec.js";
import { pick } from "../rollout/rollout.js";
import type { Space } from "../spaces/spaces.js";
import { averageMetrics, Progress, type Report, type Standing } from "./progress.js";
import { resolveOptions } from "./resolve.js";
import { Trainer } from "./trainer.js";

export interface TrainRequest<O extends Space = Space, A extends Space = Space> extends Options {
  env: EnvDefinition<O, A>;
  /** Called after each update; a promise is waited for. `snapshot` gives the policy's file as it is now. */
  onReport?: (report: Report, snapshot: () => Uint8Array) => unknown;
  /** Your own weights for each step, in place of the algorithm's. */
  estimator?: Estimator;
  /** Aborting ends the run at once. It still resolves, with the policy so far. */
  signal?: AbortSignal;
}

export interface TrainResult<O extends Space = Space, A extends Space = Space> extends Standing {
  policy: Policy<O, A>;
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
  return trainAs(request);
}

/** `train`, with the label that the policy will carry. */
export async function trainAs<O extends Space, A extends Space>(
  request: TrainRequest<O, A>,
  label?: EnvironmentRecord,
): Promise<TrainResult<O, A>> {
  if (!isRecord(request as unknown))
    throw new UsageError(mustBe("The argument of train", request, "{ env, …options }"));
  const { env: definition, onReport, estimator, signal, ...given } = request;
  for (const [name, value] of Object.entries({ onReport, estimator })) {
    if (value !== undefined && typeof value !== "function") throw new UsageError(mustBe(name, value, "a function"));
  }
  const env = defineEnv(definition) as EnvDefinition;
  const options = resolveOptions(given, env);
  const trainer = await Trainer.open(env, options, { label, estimator });
  const progress = new Progress();

  let stoppedBy: TrainResult["stoppedBy"] = "signal";
  try {
    await loop(trainer, progress, new Pacer(signal), onReport);
    stoppedBy = progress.reached(options.stopAt) ? "stopAt" : "steps";
  } catch (error) {
    if (!signal?.aborted || error !== signal.reason) await closeAfterFailure(trainer, error);
  }
  const standing = progress.standing();
  await trainer.close();
  const { backend, threads } = trainer.engine;
  const policy = await Policy.from<O, A>(trainer.learner.actor.save());
  return { policy, ...standing, stoppedBy, options, backend, threads };
}

/** Every algorithm is these four steps: collect, estimate, update, report. */
async function loop(
  trainer: Trainer,
  progress: Progress,
  pacer: Pacer,
  onReport: TrainRequest["onReport"],
): Promise<void> {
  const { options, learner, rollout, copies } = trainer;
  const snapshot = (): Uint8Array => writePolicy(learner.actor.save());
  while (progress.steps < options.steps && !progress.reached(options.stopAt)) {
    if (pacer.due) await pacer.rest();
    const coefficients = coefficientsAt(options, progress.steps);

    const episodes = await trainer.collect(pacer);
    const explainedVariance = await trainer.estimate(coefficients, pacer);
    const diagnostics = await trainer.update(coefficients, pacer);

    progress.add(trainer.rows.length, episodes);
    const metrics = await copies.takeMetrics();
    await onReport?.(
      {
        update: learner.update - 1,
        totalSteps: options.steps,
        ...progress.standing(),
        meanReward: mean(pick(rollout.table.rewards, trainer.rows)),
        ...diagnostics,
        explainedVariance,
        learningRate: coefficients.learningRate,
        metrics: averageMetrics(metrics),
      },
      snapshot,
    );
  }
}
