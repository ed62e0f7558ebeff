import { algorithms } from "../algorithms/index.js";
import { closeAfterFailure, settle } from "../base/resources.js";
import { mean } from "../base/statistics.js";
import type { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import { averageMetrics, type VectorEnv } from "../environment/vector-env.js";
import type { Estimator } from "../estimators/trajectory.js";
import { actingArena } from "../kernels/acting.js";
import type { UpdateDiagnostics } from "../learner/diagnostics.js";
import { Learner } from "../learner/learner.js";
import { columnShape, type LearnerSettings } from "../learner/model.js";
import { type Coefficients, coefficientsAt, type ResolvedOptions } from "../options/options.js";
import { type Device, openDevice } from "../parallel/device.js";
import { describeActor } from "../policy/actor.js";
import type { Policy } from "../policy/policy.js";
import { type EnvironmentRecord, specOf } from "../policy/spec.js";
import { pick, RolloutBuffer } from "../rollout/rollout-buffer.js";
import { withGracePeriod } from "./grace-period.js";
import { bytesForPlayers, expectedRows, requireEnoughMemory } from "./memory-budget.js";
import { Progress, type Report } from "./progress.js";
import { type Role, Sampler, type SamplerSettings } from "./sampler.js";

export interface TrainerSettings extends SamplerSettings {
  /** What the policy's file says that it was trained on. */
  readonly label?: EnvironmentRecord;
  readonly estimator?: Estimator;
  readonly startFrom?: Policy;
  /** The `index` of the first copy, where other copies of the same run are open elsewhere. */
  readonly firstIndex?: number;
}

type RoleReport = UpdateDiagnostics & Pick<Report, "meanReward" | "explainedVariance">;

/** A training run: it collects a rollout, updates each learner with the algorithm, reports, and repeats. */
export class Trainer {
  readonly env: EnvDefinition;
  readonly options: ResolvedOptions;
  /** One for each policy that learns. All of an environment's agents have the same role, so there is one. */
  readonly roles: readonly Role[];
  readonly sampler: Sampler;
  readonly progress = new Progress();
  /** False in the middle of an update, and after one that was cut short or failed. */
  betweenUpdates = true;
  private closing: Promise<void> | undefined;

  private constructor(
    readonly device: Device,
    vectorEnv: VectorEnv,
    learnerSettings: LearnerSettings,
    settings: TrainerSettings,
  ) {
    ({ env: this.env, options: this.options } = settings);
    const learner = new Learner(device, learnerSettings);
    // Opponents and evaluation allocate later. Their memory is reserved first, so that the rollout is last and can grow in place.
    const top = device.arena.split(bytesForPlayers(learnerSettings, this.env, device.arena.limit));
    const rollout = new RolloutBuffer(top, columnShape(learnerSettings), expectedRows(this.options, this.env));
    this.roles = [{ learner, rollout }];
    this.sampler = new Sampler(device, vectorEnv, this.roles[0], settings);
  }

  static async open(settings: TrainerSettings): Promise<Trainer> {
    const { env, options, label = { name: env.name }, startFrom, estimator, remote, firstIndex, partition } = settings;
    const spec = specOf(env, options, label);
    const hasCritic = algorithms[options.algorithm].usesCritic(options);
    requireEnoughMemory({ spec, options, hasCritic }, env);
    // The trained policy will need this arena. If it cannot be had, the run must fail now and not at its end.
    actingArena();
    const device = await openDevice(options, describeActor(spec).network);
    let vectorEnv: VectorEnv | undefined;
    try {
      // When a queue's workers play, one local copy is enough to find out whether there are masks.
      vectorEnv = await openVectorEnv(env, {
        ...options,
        count: remote ? 1 : options.envs,
        firstIndex,
        firstCopy: partition?.first,
      });
      const { masked } = vectorEnv;
      return new Trainer(
        device,
        vectorEnv,
        { spec: { ...spec, masked }, options, hasCritic, estimator, startFrom: startFrom?.toData() },
        settings,
      );
    } catch (error) {
      await device.close();
      if (!vectorEnv) throw error;
      return closeAfterFailure(vectorEnv, error);
    }
  }

  /** The learner whose policy the run reports and saves. */
  get learner(): Learner {
    return this.roles[0].learner;
  }

  get finished(): boolean {
    return this.progress.steps >= this.options.steps || this.progress.reached(this.options.stopAt);
  }

  /** The training loop. It goes on until the run has finished, or `signal` aborts. */
  async learn(onReport: (report: Report, yielder: Yielder) => unknown, signal?: AbortSignal): Promise<void> {
    const { options, sampler, progress } = this;
    await withGracePeriod(signal, async (yielder) => {
      while (!this.finished && !signal?.aborted) {
        this.betweenUpdates = false;
        const coefficients = coefficientsAt(options, progress.steps);

        const { episodes, decisions, metrics, runningLengths } = await sampler.collect(yielder, coefficients);
        const updates: RoleReport[] = [];
        for (const role of this.roles) updates.push(await yielder.run(this.update(role, coefficients)));

        progress.add(decisions, episodes, runningLengths);
        await sampler.league?.afterUpdate(episodes, progress.steps, this.finished, yielder);
        const report = {
          update: this.learner.updateNumber - 1,
          totalSteps: options.steps,
          ...progress.stats(),
          ...sampler.league?.elo.latest,
          ...updates[0],
          learningRate: coefficients.learningRate,
          metrics: averageMetrics(metrics),
        };
        await onReport(report, yielder);
        this.betweenUpdates = true;
        if (yielder.due) await yielder.yield();
      }
    });
  }

  /** One update of one policy, on the rollout that has just been collected. */
  private *update({ learner, rollout }: Role, coefficients: Coefficients): Generator<void, RoleReport> {
    const algorithm = algorithms[this.options.algorithm];
    const klPenalty = this.sampler.league?.klPenalty;
    const meanReward = mean(pick(rollout.columns.rewards, rollout.rows));
    const explainedVariance = yield* learner.advantages.compute(rollout, algorithm.estimate, coefficients, klPenalty);
    yield* algorithm.update(learner, rollout, learner.adaptToAdvantageScale(coefficients));
    return { meanReward, ...learner.finishUpdate(), explainedVariance };
  }

  /** Call when no other call is under way, since the memory goes to the next run. */
  close(): Promise<void> {
    for (const { learner } of this.roles) learner.keepFinalPolicy();
    this.closing ??= settle([this.sampler.close(), this.device.close()]);
    return this.closing;
  }
}
