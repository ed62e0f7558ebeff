// A Gymnasium environment as an ordinary asynchronous one, whose calls of one round travel together.
import { EnvironmentError, PolicygradError, UsageError } from "../../base/errors.js";
import { closeAfterFailure, settle, thenClose } from "../../base/resources.js";
import { defineEnv, type Env, type EnvDefinition } from "../../environment/contract.js";
import { LocalVectorEnv } from "../../environment/local-vector-env.js";
import { withVectorEnvFactory } from "../../environment/open-vector-env.js";
import type { VectorEnv, VectorEnvSettings } from "../../environment/vector-env.js";
import { type Layout, type Layouts, layOut, type Spaces } from "../../spaces/layout.js";
import type { Mask } from "../../spaces/spaces.js";
import { flatten, unflatten, unflattenCategories } from "../../spaces/values.js";
import type { EnvSource } from "../envs/env-source.js";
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
  /** Where the action masks are, if there are any. */
  readonly maskSource?: "method" | "info" | "observation" | null;
  /** Whether only each copy's first reset is seeded, because seeding is slow. */
  readonly seedsOnce: boolean;
  readonly sourceFiles: readonly string[];
  readonly failure?: Failure;
}

/** The reward, the two flags, the observation and the mask; and the numbers in a step's `info`. */
type Answer = [row: Float64Array, info: Record<string, number> | undefined];

/** Keyed by `create`, which a copy of a definition keeps. */
const sourceFilesOf = new WeakMap<EnvDefinition["create"], readonly string[]>();

/**
 * The sorted, absolute paths of the user's Python files that were imported to make, wrap and reset the environment:
 * those outside the standard library and site-packages. It is empty unless `loadGymnasium` made the definition.
 */
export function pythonSourceFiles(definition: EnvDefinition): readonly string[] {
  return sourceFilesOf.get(definition.create) ?? [];
}

export async function loadGymnasium({
  env,
  envOptions,
  wrappers = [],
  folder = process.cwd(),
  python = process.env.POLICYGRAD_PYTHON || "python3",
}: EnvSource): Promise<EnvDefinition> {
  const made = { id: env.slice("gym:".length), options: envOptions, wrappers, folder };
  const describer = new PythonProcess(python, made, START_SECONDS);
  const { head } = await thenClose(describer, () => describer.ask<Description>(new Float64Array())).catch((error) => {
    throw error instanceof EnvironmentError
      ? new EnvironmentError(`Could not load ${env} with ${python}: ${error.message}`)
      : error;
  });
  const { failure, maskSource = null, seedsOnce, sourceFiles, ...fields } = head;
  if (failure) {
    const message = `Could not load ${env}: ${failure.message}`;
    throw failure.traceback ? new EnvironmentError(message, { cause: errorOf(failure) }) : new UsageError(message);
  }
  if (seedsOnce)
    console.warn(
      `${env} is slow to seed, so each copy is seeded only once. The same seed and options give the same run, but a resumed run restarts its episodes, and an evaluation depends on the number of copies.`,
    );

  const create = (): never => {
    throw new PolicygradError(
      "A Gymnasium environment runs only as it was loaded. To change it, use the option wrappers.",
    );
  };
  const definition = defineEnv({ name: made.id, ...fields, create });
  const layouts = layOut(definition);
  const order = ({ parts }: Layout): unknown => parts.map((part) => part.path);
  const assignment = {
    ...made,
    maskSource,
    requestWidth: 2 + layouts.action.size,
    observationOrder: order(layouts.observation),
    actionOrder: order(layouts.action),
  };
  const hosted = withVectorEnvFactory(definition, (given, settings) =>
    openBridges(given, settings, () => {
      return new Bridge(new PythonProcess(python, assignment, settings.stepTimeout), layouts, maskSource !== null);
    }),
  );
  sourceFilesOf.set(hosted.create, sourceFiles);
  return hosted;
}

/** Shares the copies among Python processes. Closing them also waits for the processes to end. */
async function openBridges(
  definition: EnvDefinition,
  settings: VectorEnvSettings,
  start: () => Bridge,
): Promise<VectorEnv> {
  const bridges = Array.from({ length: Math.max(1, settings.workers) }, start);
  const processes = { close: () => settle(bridges.map(({ python }) => python.close())) };
  const create: EnvDefinition["create"] = ({ random, index }) =>
    bridges[index % bridges.length].createCopy(index, () => random.int(2 ** 31));
  // Each process has its own watchdog, which knows the very copy that is stuck.
  const copies = await LocalVectorEnv.open({ ...definition, create }, { ...settings, stepTimeout: "none" }).catch(
    (error) => closeAfterFailure(processes, error),
  );
  const closeCopies = copies.close.bind(copies);
  // A process that is in mid-step cannot be asked. All are then told to end, and close their copies as they do.
  const close = (): Promise<void> =>
    bridges.some(({ busy }) => busy) ? processes.close() : thenClose(processes, closeCopies);
  return Object.assign(copies, { close });
}

/** The copies of one Python process. */
class Bridge {
  private queue: { row: Float64Array; resolve(answer: Answer): void; reject(error: Error): void }[] = [];
  /** Whether a message is waiting for its answer. */
  busy = false;

  constructor(
    readonly python: PythonProcess,
    private readonly layouts: Layouts,
    private readonly masked: boolean,
  ) {}

  async createCopy(index: number, drawSeed: () => number): Promise<Env> {
    const { observation, action } = this.layouts;
    const request = new Float64Array(2 + action.size);
    request.set([index, drawSeed()], 1);
    let latest: Float64Array;
    const call = async (kind: number): Promise<Answer> => {
      request[0] = kind;
      const answer = await this.send(request.slice());
      [latest] = answer;
      return answer;
    };
    await call(Call.create);
    return {
      // Each reset gets a seed, so that an episode is a function of its seed and its actions.
      async reset() {
        request[2] = drawSeed();
        return unflatten(observation, (await call(Call.reset))[0], 3);
      },
      async step(chosen) {
        flatten(action, chosen, request, 2, "action");
        const [row, info] = await call(Call.step);
        return {
          observation: unflatten(observation, row, 3),
          reward: row[0],
          terminated: row[1] > 0,
          truncated: row[2] > 0,
          metrics: info && metricsOf(info, row[1] + row[2] > 0),
        };
      },
      actionMask: this.masked ? () => unflattenCategories(action, latest, 3 + observation.size) as Mask : undefined,
      close: () => call(Call.close),
    };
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
      const { head, numbers } = await this.python.ask<{ failure?: Failure; infos: Record<number, Answer[1]> }>(rows);
      const width = numbers.length / calls.length;
      if (head.failure) fail(head.failure.row, errorOf(head.failure));
      else
        for (const [index, { resolve }] of calls.entries())
          resolve([numbers.subarray(index * width, (index + 1) * width), head.infos[index]]);
    } catch (error) {
      fail(this.python.failedRow, error as Error);
    }
    this.busy = false;
    if (this.queue.length > 0) void this.flush();
  }
}

/** A number's mean over the steps that gave it is `name.mean`. Its value at an episode's last step is `name`. */
function metricsOf(info: Record<string, number>, ended: boolean): Record<string, number> {
  const metrics = ended ? { ...info } : {};
  for (const name in info) metrics[`${name}.mean`] = info[name];
  return metrics;
}

function errorOf({ message, traceback }: Failure): Error {
  return traceback ? Object.assign(new Error(message), { stack: traceback }) : new EnvironmentError(message);
}
