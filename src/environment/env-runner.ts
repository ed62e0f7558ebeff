import { EnvironmentError, isRecord, messageOf, mustBe, SpaceError } from "../base/errors.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import type { Layouts } from "../spaces/layout.js";
import { NO_MASK } from "../spaces/values.js";
import { createAdapter, type EnvAdapter } from "./adapters.js";
import type { Env, EnvDefinition, GameEnv } from "./contract.js";
import { checkMethods, checkStep } from "./results.js";
import { allLegal, Command, Ending, type MetricTotals, type StepBuffers } from "./vector-env.js";

/** Advice that is appended to a matching `SpaceError`, when the bad value came from an environment. */
const HINTS = [
  [/ is (NaN|-?Infinity),/, " Look for a division by zero, or a state that grows without bound."],
  [/ allows none of /, " Keep a choice legal, or end the episode."],
] as const;

/** Runs one copy of a user's environment, and validates its results as it copies them to the `StepBuffers`. */
export class EnvRunner {
  /** Whether a promise that the environment returned is still pending. */
  waiting = false;
  private env!: Env;
  private metrics: MetricTotals = new Map();
  private readonly stream = new RandomStream(0);
  private readonly adapter: EnvAdapter;
  /** The range of this copy's seats among the rows of the buffers. */
  private readonly first: number;
  private readonly end: number;
  private call = "create";
  private steps = 0;
  private episodeSteps = 0;
  private repeatsLeft = 0;

  constructor(
    private readonly definition: EnvDefinition,
    private readonly layouts: Layouts,
    private readonly buffers: StepBuffers,
    private readonly actionRepeat: number,
    /** Its row in the buffers, and its number in the run. */
    readonly index: number,
    private readonly copy = index,
  ) {
    this.first = index * buffers.seats;
    this.end = this.first + buffers.seats;
    this.adapter = createAdapter(definition, layouts, buffers, this.first, () => {
      const { call } = this;
      this.call = "currentPlayer";
      const player = (this.env as unknown as GameEnv).currentPlayer();
      this.call = call;
      return player;
    });
  }

  get masked(): boolean {
    return this.env.actionMask !== undefined;
  }

  async create(seed: number, firstIndex = 0): Promise<void> {
    this.stream.reseed(deriveSeed(deriveSeed(seed, Purpose.creation), this.copy));
    this.waiting = true;
    try {
      this.env = (await this.definition.create({ random: this.stream.random, index: firstIndex + this.copy })) as Env;
      checkMethods(this.env, this.definition);
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.waiting = false;
    }
  }

  /** Carries out this copy's command. Returns a promise only if the environment did. */
  advance(): Promise<void> | undefined {
    const command = this.buffers.commands[this.index];
    if (command === Command.idle) return;
    for (let row = this.first; row < this.end; row++) this.buffers.rewards[row] = 0;
    this.repeatsLeft = command === Command.step ? this.actionRepeat : 1;
    return this.repeat(command);
  }

  takeMetrics(): MetricTotals {
    const { metrics } = this;
    this.metrics = new Map();
    return metrics;
  }

  async close(): Promise<void> {
    this.call = "close";
    try {
      await this.env?.close?.();
    } catch (error) {
      throw this.failure(error);
    }
  }

  private repeat(command: number): Promise<void> | undefined {
    try {
      while (this.repeatsLeft-- > 0) {
        const result = command === Command.reset ? this.reset() : this.step();
        if (isPromise(result)) return this.acceptLater(result, command);
        this.accept(result, command);
      }
    } catch (error) {
      throw this.failure(error);
    }
  }

  private reset(): unknown {
    this.call = "reset";
    this.episodeSteps = 0;
    this.adapter.reset?.();
    this.stream.reseed(deriveSeed(this.buffers.seeds[this.index], Purpose.environment));
    return this.env.reset();
  }

  private step(): unknown {
    this.call = "step";
    this.steps++;
    this.episodeSteps++;
    return this.env.step(this.adapter.action());
  }

  private async acceptLater(result: PromiseLike<unknown>, command: number): Promise<void> {
    this.waiting = true;
    try {
      this.accept(await result, command);
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.waiting = false;
    }
    if (this.repeatsLeft > 0) await this.repeat(command);
  }

  private accept(result: unknown, command: number): void {
    const { buffers, index, adapter } = this;
    let observation = result;
    let ending: number = Ending.none;
    if (command === Command.step) {
      const step = checkStep(result);
      observation = step.observation;
      adapter.addReward(step.reward);
      // Termination takes priority over a time limit, since a terminal state has no value to bootstrap from.
      if (step.terminated) ending = Ending.terminated;
      else if (step.truncated || --buffers.callsLeft[index] === 0) ending = Ending.truncated;
      if (step.metrics !== undefined) this.addMetrics(step.metrics);
    }
    buffers.endings[index] = ending;
    // An action is repeated only while the same seats are acting, and while every action stays legal.
    if (!adapter.observe(observation, ending) || ending !== Ending.none) this.repeatsLeft = 0;
    if (ending !== Ending.none || !(this.masked || this.layouts.action.pointsToList)) return;
    this.call = "actionMask";
    adapter.mask(this.env.actionMask ? this.env.actionMask() : NO_MASK);
    if (this.repeatsLeft > 0 && !allLegal(this.layouts, buffers, index)) this.repeatsLeft = 0;
  }

  private addMetrics(metrics: Record<string, number>): void {
    if (!isRecord(metrics)) throw new SpaceError(mustBe("metrics", metrics, "an object of numbers"));
    for (const name in metrics) {
      const value = metrics[name];
      if (!Number.isFinite(value)) throw new SpaceError(mustBe(`metrics.${name}`, value, "a finite number"));
      const total = this.metrics.get(name);
      if (total) {
        total.sum += value;
        total.count++;
      } else this.metrics.set(name, { sum: value, count: 1 });
    }
  }

  /** Adds the environment, copy and step to an error. An `EnvironmentError` is one of ours, such as a timeout. */
  failure(error: unknown): EnvironmentError {
    const { call, steps, episodeSteps } = this;
    const within = episodeSteps > 0 && episodeSteps < steps ? ` (step ${episodeSteps} of its episode)` : "";
    const when = episodeSteps > 0 ? `, step ${steps}${within}` : steps > 0 ? `, after step ${steps}` : "";
    const place = `Environment "${this.definition.name}", copy ${this.copy}${when}`;
    if (error instanceof EnvironmentError)
      return new EnvironmentError(`${place}: in ${call}(), ${error.message}`, { cause: error.cause });
    if (!(error instanceof SpaceError)) {
      return new EnvironmentError(`${place}: ${call}() threw: ${messageOf(error)}`, { cause: error });
    }
    const hint = HINTS.find(([symptom]) => symptom.test(error.message))?.[1] ?? "";
    return new EnvironmentError(`${place}: from ${call}(), ${error.message}${hint}`);
  }
}

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}
