// A Gymnasium environment as an ordinary asynchronous one, whose calls of one round travel together.
import { EnvironmentError, PolicygradError, UsageError } from "../base/errors.js";
import { defineEnv, type Env, type EnvDefinition } from "../environment/contract.js";
import type { CopiesSettings } from "../environment/copies.js";
import { withHost } from "../environment/hosts.js";
import { LocalCopies, thenClose } from "../environment/local-copies.js";
import { type Layout, type Layouts, layOut, type Spaces } from "../spaces/layout.js";
import type { Mask } from "../spaces/spaces.js";
import { flatten, unflatten, unflattenCategories } from "../spaces/values.js";
import type { EnvSource } from "./env-source.js";
import { PythonProcess } from "./python-process.js";

const Call = { create: 0, reset: 1, step: 2, close: 3 } as const;
/** How long Python may take to import its libraries and make one copy. */
const START_SECONDS = 120;

interface Failure {
  readonly row: number;
  readonly message: string;
  /** Absent where the message is the host's own advice. */
  readonly traceback?: string;
}

interface Description extends Spaces {
  readonly maxSteps?: number;
  readonly masked: boolean;
  readonly failure?: Failure;
}

/** The reward, the two flags, the observation and the mask; and at an episode's end, the numbers in `info`. */
type Answer = [row: Float64Array, metrics: Record<string, number> | undefined];

export async function loadGymnasium({
  env,
  envOptions,
  folder = process.cwd(),
  python = process.env.POLICYGRAD_PYTHON || "python3",
}: EnvSource): Promise<EnvDefinition> {
  const made = { id: env.slice("gym:".length), options: envOptions, folder };
  const describer = new PythonProcess(python, made, START_SECONDS);
  const { head } = await thenClose(describer, () => describer.ask<Description>(new Float64Array())).catch((error) => {
    throw error instanceof EnvironmentError
      ? new EnvironmentError(`Could not load ${env} with ${python}: ${error.message}`)
      : error;
  });
  const { failure, masked, ...fields } = head;
  if (failure) {
    const message = `Could not load ${env}: ${failure.message}`;
    throw failure.traceback ? new EnvironmentError(message, { cause: errorOf(failure) }) : new UsageError(message);
  }

  const create = (): never => {
    throw new PolicygradError("A Gymnasium environment runs only as it was loaded. Wrap it in Python to change it.");
  };
  const definition = defineEnv({ name: made.id, ...fields, create });
  const layouts = layOut(definition);
  const order = ({ parts }: Layout): unknown => parts.map((part) => part.path);
  const assignment = {
    ...made,
    masked,
    requestWidth: 2 + layouts.action.size,
    observationOrder: order(layouts.observation),
    actionOrder: order(layouts.action),
  };
  return withHost(definition, (given, settings: CopiesSettings) => {
    const bridges = Array.from(
      { length: Math.max(1, settings.workers) },
      () => new Bridge(new PythonProcess(python, assignment, settings.stepTimeout), layouts, masked),
    );
    let created = 0;
    const hosted: EnvDefinition = {
      ...given,
      create: ({ random }) => bridges[created++ % bridges.length].createCopy(() => random.int(2 ** 31)),
    };
    // Each process has its own watchdog, which knows the very copy that is stuck.
    return LocalCopies.open(hosted, { ...settings, stepTimeout: "none" });
  });
}

/** The copies of one Python process. It ends the process when the last of them closes. */
class Bridge {
  private queue: { row: Float64Array; resolve(answer: Answer): void; reject(error: Error): void }[] = [];
  private busy = false;
  private copies = 0;
  private open = 0;

  constructor(
    private readonly python: PythonProcess,
    private readonly layouts: Layouts,
    private readonly masked: boolean,
  ) {}

  async createCopy(drawSeed: () => number): Promise<Env> {
    const { observation, action } = this.layouts;
    const request = new Float64Array(2 + action.size);
    request[1] = this.copies++;
    let latest: Float64Array;
    const call = async (kind: number): Promise<Answer> => {
      request[0] = kind;
      const answer = await this.send(request.slice());
      [latest] = answer;
      return answer;
    };
    const close = async (): Promise<void> => {
      // A process that is in mid-step when the run ends is not waited for.
      if (!this.busy) await call(Call.close).finally(() => this.release());
      else await this.release();
    };
    this.open++;
    await call(Call.create).catch(async (error) => {
      await this.release();
      throw error;
    });
    return {
      // Every reset is seeded, so that an episode is a function of its seed and its actions.
      async reset() {
        request[2] = drawSeed();
        return unflatten(observation, (await call(Call.reset))[0], 3);
      },
      async step(chosen) {
        flatten(action, chosen, request, 2, "action");
        const [row, metrics] = await call(Call.step);
        return {
          observation: unflatten(observation, row, 3),
          reward: row[0],
          terminated: row[1] > 0,
          truncated: row[2] > 0,
          metrics,
        };
      },
      actionMask: this.masked ? () => unflattenCategories(action, latest, 3 + observation.size) as Mask : undefined,
      close,
    };
  }

  private async release(): Promise<void> {
    if (--this.open === 0) await this.python.close();
  }

  private send(row: Float64Array): Promise<Answer> {
    return new Promise((resolve, reject) => {
      // By the next tick, every copy has made its call of this round.
      if (this.queue.push({ row, resolve, reject }) === 1 && !this.busy)
        queueMicrotask(() => process.nextTick(() => this.flush()));
    });
  }

  private async flush(): Promise<void> {
    const calls = this.queue;
    if (calls.length === 0 || this.busy) return;
    this.queue = [];
    this.busy = true;
    const rows = new Float64Array(calls.length * calls[0].row.length);
    for (const [index, { row }] of calls.entries()) rows.set(row, index * row.length);
    const fail = (culprit: number, error: Error): void => {
      // The first rejection is the one that is reported.
      for (const { reject } of [calls[Math.max(culprit, 0)], ...calls]) reject(error);
    };
    try {
      const { head, numbers } = await this.python.ask<{ failure?: Failure; metrics: Record<number, Answer[1]> }>(rows);
      const width = numbers.length / calls.length;
      if (head.failure) fail(head.failure.row, errorOf(head.failure));
      else
        for (const [index, { resolve }] of calls.entries())
          resolve([numbers.subarray(index * width, (index + 1) * width), head.metrics[index]]);
    } catch (error) {
      fail(this.python.failedRow, error as Error);
    }
    this.busy = false;
    if (this.queue.length > 0) void this.flush();
  }
}

function errorOf({ message, traceback }: Failure): Error {
  return traceback ? Object.assign(new Error(message), { stack: traceback }) : new EnvironmentError(message);
}
