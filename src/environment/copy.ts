import { EnvironmentError, isRecord, messageOf, mustBe, SpaceError } from "../base/errors.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import { closestName } from "../base/spelling.js";
import type { Layouts } from "../spaces/layout.js";
import { flatten, flattenMask, isLegal, unflatten } from "../spaces/values.js";
import type { Env, EnvDefinition, StepResult } from "./contract.js";
import { Command, Ending, type Exchange, type MetricTotals } from "./copies.js";

/** Runs one copy of a user's environment, and holds it to the contract as it copies what comes back. */
export class Copy {
  /** Whether a promise of the environment's is still pending. */
  waiting = false;
  private env!: Env;
  private metrics: MetricTotals = new Map();
  private readonly stream = new RandomStream(0);
  private call = "create";
  private steps = 0;
  private episodeSteps = 0;
  private repeatsLeft = 0;

  constructor(
    private readonly definition: EnvDefinition,
    private readonly layouts: Layouts,
    private readonly exchange: Exchange,
    private readonly actionRepeat: number,
    readonly index: number,
  ) {}

  get masked(): boolean {
    return this.env.actionMask !== undefined;
  }

  async create(seed: number): Promise<void> {
    this.stream.reseed(deriveSeed(deriveSeed(seed, Purpose.creation), this.index));
    this.waiting = true;
    try {
      this.env = await this.definition.create({ random: this.stream.random });
      checkMethods(this.env);
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.waiting = false;
    }
  }

  /** Carries out this copy's command. Returns a promise only if the environment did. */
  advance(): Promise<void> | undefined {
    const command = this.exchange.commands[this.index];
    if (command === Command.idle) return;
    this.exchange.rewards[this.index] = 0;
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
    this.stream.reseed(deriveSeed(this.exchange.seeds[this.index], Purpose.environment));
    return this.env.reset();
  }

  private step(): unknown {
    const { action } = this.layouts;
    this.call = "step";
    this.steps++;
    this.episodeSteps++;
    return this.env.step(unflatten(action, this.exchange.actions, this.index * action.size));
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
    const { exchange, index, layouts } = this;
    let observation = result;
    let ending: number = Ending.none;
    if (command === Command.step) {
      const step = checkStep(result);
      observation = step.observation;
      exchange.rewards[index] += step.reward;
      // A real end wins over a time limit: there is nothing beyond it to bootstrap from.
      if (step.terminated) ending = Ending.terminated;
      else if (step.truncated || --exchange.callsLeft[index] === 0) ending = Ending.truncated;
      if (step.metrics !== undefined) this.addMetrics(step.metrics);
    }
    exchange.endings[index] = ending;
    flatten(layouts.observation, observation, exchange.observations, index * layouts.observation.size, "observation");
    if (ending !== Ending.none) this.repeatsLeft = 0;
    else if (this.env.actionMask) {
      this.call = "actionMask";
      flattenMask(layouts.action, this.env.actionMask(), exchange.masks, index * layouts.action.categories, "mask");
      // An action is held only for as long as it is legal.
      if (this.repeatsLeft > 0 && !isLegal(layouts.action, exchange.actions, exchange.masks, index))
        this.repeatsLeft = 0;
    }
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

  /** Names the place of an error. An `EnvironmentError` is our own account of what befell the call. */
  failure(error: unknown): EnvironmentError {
    const { call, steps, episodeSteps } = this;
    const within = episodeSteps > 0 && episodeSteps < steps ? ` (step ${episodeSteps} of its episode)` : "";
    const when = episodeSteps > 0 ? `, step ${steps}${within}` : steps > 0 ? `, after step ${steps}` : "";
    const place = `Environment "${this.definition.name}", copy ${this.index}${when}`;
    if (error instanceof EnvironmentError)
      return new EnvironmentError(`${place}: in ${call}(), ${error.message}`, { cause: error.cause });
    if (!(error instanceof SpaceError)) {
      return new EnvironmentError(`${place}: ${call}() threw: ${messageOf(error)}`, { cause: error });
    }
    const diverged = / is (NaN|-?Infinity),/.test(error.message);
    const hint = diverged ? " Look for a division by zero, or a state that grows without bound." : "";
    return new EnvironmentError(`${place}: from ${call}(), ${error.message}${hint}`);
  }
}

function checkMethods(env: Env): void {
  if (typeof env?.reset !== "function" || typeof env.step !== "function") {
    throw new SpaceError(mustBe("the result", env, "an object with the methods reset and step"));
  }
  if (env.actionMask) return;
  // Left as it is, the policy would learn from illegal actions without a word.
  const names = [...Object.keys(env), ...Object.getOwnPropertyNames(Object.getPrototypeOf(env) ?? {})];
  const misspelt = names.find(
    (name) =>
      closestName(name, ["actionMask", "getActionMask"]) &&
      name !== "actionMask" &&
      typeof env[name as keyof Env] === "function",
  );
  if (misspelt) throw new SpaceError(`the method "${misspelt}" would never be called. Did you mean "actionMask"?`);
}

function checkStep(result: unknown): StepResult {
  const expected = "{ observation, reward, terminated }";
  if (!isRecord(result)) throw new SpaceError(mustBe("the result", result, expected));
  const { reward, terminated, truncated } = result;
  if (typeof terminated !== "boolean") {
    if (!("done" in result)) throw new SpaceError(mustBe("terminated", terminated, "true or false"));
    const remedy = "In place of done, set terminated for a real end, and truncated for a time limit.";
    throw new SpaceError(`${mustBe("the result", result, expected)} ${remedy}`);
  }
  if (truncated !== undefined && typeof truncated !== "boolean") {
    throw new SpaceError(mustBe("truncated", truncated, "true or false"));
  }
  if (result.truncate !== undefined) throw new SpaceError('the field "truncate" is unknown. Did you mean "truncated"?');
  if (!Number.isFinite(reward)) throw new SpaceError(mustBe("reward", reward, "a finite number"));
  return result as unknown as StepResult;
}

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}
