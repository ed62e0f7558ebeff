import { damaged, UsageError } from "../base/errors.js";
import type { Stateful } from "../base/stateful.js";
import { loadParts, saveParts } from "../base/stateful.js";
import { mean } from "../base/statistics.js";
import { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { averageMetrics } from "../environment/vector-env.js";
import { parameterCount } from "../network/shape.js";
import { coefficientsAt } from "../options/options.js";
import { pick } from "../rollout/rollout-buffer.js";
import { requireSameSpaces } from "../spaces/describe.js";
import type { Checkpoint } from "./checkpoint.js";
import { Progress, type Report } from "./progress.js";
import type { Trainer } from "./trainer.js";

/** After an abort, how long the update under way has to finish, so that nothing that was done is dropped. */
const GRACE_MILLISECONDS = 200;

/** A trainer, and how far it has got. */
export class Run {
  readonly progress = new Progress();
  /** False in the middle of an update, and after one that was cut short or failed. */
  settled = true;

  constructor(
    readonly trainer: Trainer,
    private readonly env: EnvDefinition,
  ) {}

  get finished(): boolean {
    const { steps, stopAt } = this.trainer.options;
    return this.progress.steps >= steps || this.progress.reached(stopAt);
  }

  /** Every algorithm is these four steps: collect, estimate, update, report. It goes on until the end, or an abort. */
  async loop(onReport: (report: Report, yielder: Yielder) => unknown, signal: AbortSignal | undefined): Promise<void> {
    const { trainer, progress } = this;
    const { options, learner, rollout, league } = trainer;
    await withGrace(signal, async (yielder) => {
      while (!this.finished && !signal?.aborted) {
        this.settled = false;
        const coefficients = coefficientsAt(options, progress.steps);

        const { episodes, decisions, metrics } = await trainer.collect(yielder, coefficients);
        const meanReward = mean(pick(rollout.columns.rewards, trainer.rows));
        const explainedVariance = await trainer.estimate(coefficients, yielder);
        const diagnostics = await trainer.update(coefficients, yielder);

        progress.add(decisions, episodes, trainer.collector.episodeLengths);
        await league?.afterUpdate(episodes, progress.steps, this.finished, yielder);
        const report = {
          update: learner.update - 1,
          totalSteps: options.steps,
          ...progress.stats(),
          ...league?.elo.latest,
          meanReward,
          ...diagnostics,
          explainedVariance,
          learningRate: coefficients.learningRate,
          metrics: averageMetrics(metrics),
        };
        await onReport(report, yielder);
        this.settled = true;
        if (yielder.due) await yielder.yield();
      }
    });
  }

  /** Call between updates. `others` are further parts whose state belongs with the run's. */
  capture(others: Record<string, Stateful>): Checkpoint {
    const { learner, collector, options, engine, parts } = this.trainer;
    const arrays = saveParts({ ...parts, progress: this.progress, ...others });
    return { policy: learner.savePolicy(), options, backend: engine.backend, arrays, inFlight: collector.inFlight() };
  }

  /** Returns how many of the episodes in flight could not be replayed, and so start afresh. */
  async restore(
    { policy, arrays, inFlight }: Checkpoint,
    others: Record<string, Stateful>,
    signal: AbortSignal | undefined,
  ): Promise<number> {
    const { learner, collector, parts, vectorEnv } = this.trainer;
    requireSameSpaces(policy.spec, this.env);
    if (policy.spec.masked !== vectorEnv.masked) {
      throw new UsageError(
        `The run was trained ${vectorEnv.masked ? "without" : "with"} action masks, and the environment "${this.env.name}" no longer is so.`,
      );
    }
    const fits = parameterCount(learner.actor.tensors) === policy.parameters.length;
    if (!fits || learner.loadPolicy(policy) !== (learner.critic !== undefined))
      throw damaged("its network is not this run's");
    loadParts({ ...parts, progress: this.progress, ...others }, arrays);
    const episodes = this.env.live ? inFlight.map((episode) => ({ ...episode, actions: undefined })) : inFlight;
    let restarted = 0;
    this.settled = false;
    await withGrace(signal, async (yielder) => {
      restarted = await collector.resume(episodes, yielder);
      this.settled = true;
    });
    return restarted;
  }
}

/** Gives `work` a pacer that cuts it short a moment after `signal` aborts. That is no failure. */
export async function withGrace(
  signal: AbortSignal | undefined,
  work: (yielder: Yielder) => Promise<void>,
): Promise<void> {
  const cut = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const onAbort = (): void => {
    timer = setTimeout(() => cut.abort(), GRACE_MILLISECONDS);
  };
  signal?.addEventListener("abort", onAbort);
  if (signal?.aborted) onAbort();
  try {
    await work(new Yielder(signal && cut.signal));
  } catch (error) {
    if (!cut.signal.aborted || error !== cut.signal.reason) throw error;
  } finally {
    signal?.removeEventListener("abort", onAbort);
    clearTimeout(timer);
  }
}
