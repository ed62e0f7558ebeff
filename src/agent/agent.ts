import { reinforce } from "../algorithms/reinforce.js";
import { isRecord, mustBe, UsageError } from "../base/errors.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import { Yielder } from "../base/yielder.js";
import { checkDefinition, type EnvDefinition, requireSingleAgent } from "../environment/contract.js";
import { requireWeights, type Trajectory } from "../estimators/trajectory.js";
import { actionsByRule } from "../evaluation/players.js";
import { trajectoriesOf } from "../learner/advantages.js";
import { ACTOR, CRITIC, type Learner } from "../learner/learner.js";
import type { LossStats, NetworkName } from "../learner/model.js";
import { pack } from "../network/parameters.js";
import { nonNegative, whole } from "../options/option-types.js";
import { type Coefficients, coefficientsAt, type Options } from "../options/options.js";
import { parseValue, requireRecord } from "../options/parse.js";
import { seedType } from "../options/table.js";
import { Policy } from "../policy/policy.js";
import { Collector } from "../rollout/collector.js";
import { wholeBatch } from "../rollout/minibatches.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import type { Mask, Observation, Space, Unchecked } from "../spaces/spaces.js";
import { resolveOptions } from "../training/resolve-options.js";
import { Trainer } from "../training/trainer.js";
import { type Episode, readEpisode, type Steps, writeEpisodes } from "./episodes.js";

/** The options that an agent takes. The others configure the training loop, which an agent's user writes. */
export const AGENT_OPTIONS = [
  ...(["seed", "envs", "gamma", "optimizer", "learningRate", "maxGradientNorm"] as const),
  ...(["hidden", "activation", "bias", "initialParameters", "std", "learnStd", "scaleActions"] as const),
  ...(["channels", "convolutions", "frames", "entityHidden", "attention"] as const),
  ...(["normalizeObservations", "normalizeRewards", "actionRepeat", "backend", "workers", "stepTimeout"] as const),
];

const CLOSED = "The agent has been closed. Only parameters and policy() can be read after close().";

export interface AgentRequest<O extends Space = Space, A extends Space = Space>
  extends Pick<Options, (typeof AGENT_OPTIONS)[number]> {
  env: EnvDefinition<O, A>;
  /** Aborting makes `sample` reject. */
  signal?: AbortSignal;
}

/**
 * A policy, a critic and an environment, with the steps of training as methods. Its defaults are the textbook's.
 * @example const agent = await createAgent({ env: maze(), hidden: [], bias: false, learningRate: 0.1 });
 */
export async function createAgent<O extends Space, A extends Space>(request: AgentRequest<O, A>): Promise<Agent<O, A>> {
  requireRecord("The argument of createAgent", request, "{ env, …options }");
  const { env: definition, signal, ...given } = request;
  refuseUnknownKeys(given, AGENT_OPTIONS, "agent option");
  const env = checkDefinition(definition as EnvDefinition);
  requireSingleAgent(env, "An agent, which compare also uses,");
  const options = resolveOptions(
    { preset: "textbook", algorithm: "reinforce", baseline: "value", threads: 1, ...given },
    env,
  );
  const scheduled = (["gamma", "learningRate", "maxGradientNorm"] as const).find((name) => isRecord(options[name]));
  if (scheduled)
    throw new UsageError(
      mustBe(`Option ${scheduled}`, options[scheduled], "a constant, as an agent's run has no length"),
    );
  return new Agent(await Trainer.open({ env, options }), signal);
}

export class Agent<O extends Space = Unchecked, A extends Space = Unchecked> {
  private readonly learner: Learner;
  private readonly rollout: RolloutBuffer;
  private readonly coefficients: Coefficients;
  /** Aborted by the user's signal, or by `close`. */
  private readonly stop = new AbortController();
  private readonly yielder = new Yielder(this.stop.signal);
  private closed = false;
  /** The asynchronous calls that have not ended, and a promise for the end of the last. */
  private calls = 0;
  private queue: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(
    private readonly trainer: Trainer,
    signal: AbortSignal | undefined,
  ) {
    const { stop } = this;
    if (signal?.aborted) stop.abort(signal.reason);
    signal?.addEventListener("abort", () => stop.abort(signal.reason), { signal: stop.signal });
    ({ learner: this.learner, rollout: this.rollout } = trainer.roles[0]);
    this.coefficients = coefficientsAt(trainer.options, 0);
    this.learner.normalizer.calibrate(this.rollout, this.learner.updateNumber);
  }

  get gamma(): number {
    return this.coefficients.gamma;
  }

  /** A copy of θ, laid out as `Policy.parameters` is. Assign to it to change the policy. */
  get parameters(): Float32Array {
    return this.learner.savePolicy().parameters.slice();
  }

  set parameters(values: ArrayLike<number>) {
    this.requireIdle();
    this.learner.setParameters("parameters", values);
  }

  /** The policy as it is now, to act with or to save. */
  async policy(): Promise<Policy<O, A>> {
    return Policy.from(this.learner.savePolicy());
  }

  /** Plays the next `count` episodes. */
  async sample(count: number): Promise<Episode<O, A>[]> {
    const batch = { count: parseValue<number>("count", whole(1), count) };
    const { trainer, learner, rollout } = this;
    return this.enqueue(async () => {
      await trainer.sampler.collect(this.yielder, batch);
      return rollout.segments.map((segment) => readEpisode(rollout, segment, learner.actor));
    });
  }

  /** Plays one episode with these actions, and cuts it where they run out. `seed` picks the environment's random numbers. */
  async replay(actions: readonly Observation<A>[], { seed = 1 } = {}): Promise<Episode<O, A>> {
    if (!Array.isArray(actions) || actions.length === 0)
      throw new UsageError(mustBe("actions", actions, "a list of actions"));
    const { rollout } = this;
    let taken = 0;
    const collector = new Collector(this.trainer.sampler.vectorEnv, {
      players: [{ act: actionsByRule(() => actions[taken++], rollout.layouts), rollout }],
      seed: deriveSeed(parseValue("seed", seedType, seed), Purpose.evaluation),
      maxSteps: Math.min(actions.length * this.trainer.options.actionRepeat, this.trainer.env.maxSteps ?? Infinity),
      stepCap: Infinity,
      record: true,
    });
    return this.enqueue(async () => {
      await collector.collectEpisodes(0, 1, this.yielder);
      if (taken < actions.length)
        throw new UsageError(`The episode ended after ${taken} of the ${actions.length} actions.`);
      return { ...readEpisode(rollout, rollout.segments[0], this.learner.actor), actions: [...actions] };
    });
  }

  /** log π(action | observation) at each step. */
  logProbabilities(episode: Steps<O, A>): Float64Array {
    this.requireIdle();
    const { columns, rows } = this.load([episode]);
    return this.learner.actor.evaluateActions(columns, rows);
  }

  /** Their sum: the part of log p(τ) that depends on θ. */
  logProbability(episode: Steps<O, A>): number {
    return this.logProbabilities(episode).reduce((sum, term) => sum + term, 0);
  }

  /** ∇log π(action | observation), laid out like θ. */
  score(observation: Observation<O>, action: Observation<A>, { mask }: { mask?: Mask } = {}): Float32Array {
    return this.surrogate([{ observations: [observation], actions: [action], masks: mask && [mask] }], [[1]]).gradient;
  }

  /**
   * With a weight for each step of N episodes:
   *
   *   loss     = −(1/N) · Σ weight · log π
   *   gradient = −∇loss, the estimate of ∇J
   */
  surrogate(
    episodes: readonly Steps<O, A>[],
    weights: readonly ArrayLike<number>[],
  ): { loss: number; gradient: Float32Array } {
    const { learner } = this;
    this.requireIdle();
    const { columns, segments } = this.load(episodes);
    requireWeights(
      weights,
      segments.map(({ rows }) => rows.length),
    );
    for (const { rows, episode } of segments)
      for (const [step, row] of rows.entries()) columns.advantages[row] = weights[episode][step];
    const { policyLoss } = this.computeGradient(ACTOR, episodes.length);
    return { loss: policyLoss, gradient: pack(learner.actor.network.parameters, learner.model.actor.gradient) };
  }

  /** Moves θ up a gradient with the optimiser: by default, θ ← θ + learningRate · gradient. */
  step(gradient: ArrayLike<number>, { learningRate = this.coefficients.learningRate } = {}): void {
    const { learner } = this;
    this.requireIdle();
    learner.setGradient(gradient);
    this.stepNetworks(ACTOR, learningRate);
    learner.updateNumber++;
  }

  /** Each episode's rewards beside the critic's values, as an estimator takes them. A new critic says 0. */
  trajectories(episodes: readonly Episode<O, A>[]): Trajectory[] {
    this.requireIdle();
    const rollout = this.load(episodes);
    runToEnd(this.learner.predictValues(rollout));
    return trajectoriesOf(rollout);
  }

  /** Takes one step of the critic toward the episodes' rewards-to-go, by mean squared error. */
  async fitValues(
    episodes: readonly Episode<O, A>[],
    { learningRate = this.coefficients.learningRate } = {},
  ): Promise<void> {
    const { learner, coefficients } = this;
    return this.enqueue(async () => {
      const rollout = this.load(episodes);
      await this.yielder.run(learner.advantages.compute(rollout, reinforce.estimate, coefficients));
      this.computeGradient(CRITIC);
      this.stepNetworks(CRITIC, learningRate);
    });
  }

  /** Closes the environment's copies and frees the agent's memory. Afterwards `parameters` and `policy()` can still be read. */
  close(): Promise<void> {
    this.closed = true;
    // A call that is under way still works in that memory, so it is stopped first.
    this.stop.abort(new UsageError(CLOSED));
    return this.queue.then(() => this.trainer.close());
  }

  /** All calls use the same rollout buffer, so an asynchronous call waits for the earlier ones. */
  private enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.closed) throw new UsageError(CLOSED);
    this.calls++;
    const result = this.queue.then(work).finally(() => this.calls--);
    this.queue = Promise.allSettled([result]);
    return result;
  }

  /** A synchronous call cannot wait for those, so it is refused while one is under way. */
  private requireIdle(): void {
    if (this.closed) throw new UsageError(CLOSED);
    if (this.calls > 0)
      throw new UsageError("The agent is still busy with sample, replay or fitValues. Await that call first.");
  }

  private computeGradient(networks: readonly NetworkName[], policyDivisor?: number): LossStats {
    const loss = { ...this.coefficients, policyLoss: reinforce.policyLoss };
    return runToEnd(this.learner.computeGradient(wholeBatch(this.rollout), loss, { networks, policyDivisor }));
  }

  private stepNetworks(networks: readonly NetworkName[], rate: number): void {
    const learningRate = parseValue<number>("learningRate", nonNegative, rate);
    this.learner.step({ ...this.coefficients, learningRate }, networks);
  }

  /** Replaces the rollout buffer's contents with these episodes. */
  private load(episodes: readonly Steps<O, A>[]): RolloutBuffer {
    const { learner, rollout } = this;
    writeEpisodes(rollout, episodes as readonly Episode[], learner.actor);
    rollout.listRows();
    learner.normalizer.calibrate(rollout, learner.updateNumber);
    return rollout;
  }
}

function runToEnd<Result>(work: Generator<void, Result>): Result {
  for (;;) {
    const next = work.next();
    if (next.done) return next.value;
  }
}
