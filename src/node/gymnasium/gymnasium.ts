// Presents a Gymnasium environment as an asynchronous one. The calls of one vector step are sent in one message.
import { EnvironmentError, PolicygradError, UsageError } from "../../base/errors.js";
import { closeAfterFailure, settle, thenClose } from "../../base/resources.js";
import { defineEnv, type Env, type EnvDefinition } from "../../environment/contract.js";
import { flatForms } from "../../environment/flat-forms.js";
import { LocalVectorEnv } from "../../environment/local-vector-env.js";
import { withVectorEnvFactory } from "../../environment/open-vector-env.js";
import type { VectorEnv, VectorEnvSettings } from "../../environment/vector-env.js";
import { bytesOf } from "../../formats/safetensors.js";
import { type Layout, type Layouts, layOut, type Spaces } from "../../spaces/layout.js";
import type { Mask } from "../../spaces/spaces.js";
import { flatten, unflatten, unflattenCategories } from "../../spaces/values.js";
import { PythonProcess } from "./python-process.js";

const Call = { create: 0, reset: 1, step: 2, close: 3 } as const;
/** How long Python may take to import its libraries and make one copy. */
const START_SECONDS = 120;

/** The settings that only a Gymnasium environment has. */
export interface GymnasiumSettings {
  /** For Gymnasium, the Python interpreter. */
  python?: string;
  /** For Gymnasium, the wrappers of each copy, innermost first. Each is `module:Class`. */
  wrappers?: readonly string[];
  /** The folder that is searched first for a user's Python module. The default is the working directory. */
  folder?: string;
  /** Whether a `Box` of three axes stays a box, for a policy that was trained on it so. */
  flat?: boolean;
}

interface Failure {
  readonly row: number;
  readonly message: string;
  /** Absent for a usage error, whose message already says what to do. */
  readonly traceback?: string;
}

interface EnvDescription extends Spaces {
  readonly maxSteps?: number;
  /** Where the action masks are, if there are any. */
  readonly maskSource?: "method" | "info" | "observation" | null;
  /** Whether only each copy's first reset is seeded, because seeding is slow. */
  readonly seedsOnce: boolean;
  readonly sourceFiles: readonly string[];
  /** The parts of the observation that are text. */
  readonly leftOut: readonly string[];
  readonly failure?: Failure;
}

/** `row` is laid out as `gymnasium_host.py` describes. `info` is the numbers in a step's info. */
type CallResult = [row: Float64Array, info: Record<string, number> | undefined];

/** The key is `create`, so that a shallow copy of a definition finds the same files. */
const sourceFilesOf = new WeakMap<EnvDefinition["create"], readonly string[]>();

/**
 * The sorted, absolute paths of the user's Python files that were imported to make, wrap and reset the environment:
 * those outside the standard library and site-packages. It is empty unless `loadGymnasium` made the definition.
 */
export function pythonSourceFiles(definition: EnvDefinition): readonly string[] {
  return sourceFilesOf.get(definition.create) ?? [];
}

export async function loadGymnasium(
  env: string,
  envOptions: object,
  settings: GymnasiumSettings,
): Promise<EnvDefinition> {
  const {
    wrappers = [],
    folder = process.cwd(),
    python = process.env.POLICYGRAD_PYTHON || "python3",
    flat = false,
  } = settings;
  const makeArguments = { id: env.slice("gym:".length), options: envOptions, wrappers, folder, flat };
  const probe = new PythonProcess(python, makeArguments, START_SECONDS);
  const { head } = await thenClose(probe, () => probe.ask<EnvDescription>(new Float64Array())).catch((error) => {
    throw error instanceof EnvironmentError
      ? new EnvironmentError(`Could not load ${env} with ${python}: ${error.message}`)
      : error;
  });
  const { failure, maskSource = null, seedsOnce, sourceFiles, leftOut, ...fields } = head;
  if (failure) {
    const message = `Could not load ${env}: ${failure.message}`;
    throw failure.traceback ? new EnvironmentError(message, { cause: errorOf(failure) }) : new UsageError(message);
  }
  if (leftOut.length > 0)
    console.warn(`The policy does not see ${leftOut.join(" or ")} of ${env}, since that is text.`);
  if (seedsOnce)
    console.warn(
      `${env} is slow to seed, so each copy is seeded only once. The same seed and options give the same run, but a resumed run restarts its episodes, and an evaluation depends on the number of copies.`,
    );

  const create = (): never => {
    throw new PolicygradError(
      "A Gymnasium environment runs only as it was loaded. To change it, use the option wrappers.",
    );
  };
  const definition = defineEnv({ name: makeArguments.id, ...fields, create });
  const layouts = layOut(definition);
  const describeParts = ({ parts, size }: Layout, start: number): unknown =>
    parts.map(({ path, offset, space: { type } }) => ({
      path,
      type,
      offset: offset + (type === "image" ? 8 * (start + size) : start),
    }));
  const config = {
    ...makeArguments,
    maskSource,
    requestWidth: 2 + layouts.action.size,
    maskStart: maskStartOf(layouts),
    observationParts: describeParts(layouts.observation, 3),
    actionParts: describeParts(layouts.action, 2),
  };
  const start = ({ stepTimeout }: VectorEnvSettings): BatchingClient =>
    new BatchingClient(new PythonProcess(python, config, stepTimeout), layouts, maskSource !== null);
  const hosted = withVectorEnvFactory(definition, (given, settings) =>
    openPythonVectorEnv(given, settings, () => start(settings)),
  );
  sourceFilesOf.set(hosted.create, sourceFiles);
  if (!flat) flatForms.set(hosted.create, () => loadGymnasium(env, envOptions, { ...settings, flat: true }));
  return hosted;
}

/** In a row of Python's answer, the mask follows the observation's numbers and bytes. */
function maskStartOf({ observation }: Layouts): number {
  return 3 + observation.size + Math.ceil(observation.frameSize / 8);
}

/** Distributes the copies over Python processes. Closing the result also waits for the processes to exit. */
async function openPythonVectorEnv(
  definition: EnvDefinition,
  settings: VectorEnvSettings,
  start: () => BatchingClient,
): Promise<VectorEnv> {
  const clients = Array.from({ length: Math.max(1, settings.workers) }, start);
  const processes = { close: () => settle(clients.map(({ python }) => python.close())) };
  const create: EnvDefinition["create"] = ({ random, index }) =>
    clients[index % clients.length].createCopy(index, () => random.int(2 ** 31));
  // The step timeout is off here because each process has its own watchdog, which can name the stuck copy.
  const vectorEnv = await LocalVectorEnv.open({ ...definition, create }, { ...settings, stepTimeout: "none" }).catch(
    (error) => closeAfterFailure(processes, error),
  );
  const closeCopies = vectorEnv.close.bind(vectorEnv);
  // A process that is in the middle of a step cannot take a request. All then exit, and close their own copies.
  const close = (): Promise<void> =>
    clients.some(({ busy }) => busy) ? processes.close() : thenClose(processes, closeCopies);
  return Object.assign(vectorEnv, { close });
}

/** The client of one Python process. It batches the calls of that process's copies into one message. */
class BatchingClient {
  private queue: { row: Float64Array; resolve(result: CallResult): void; reject(error: Error): void }[] = [];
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
    const call = async (kind: number): Promise<CallResult> => {
      request[0] = kind;
      const result = await this.send(request.slice());
      [latest] = result;
      return result;
    };
    const observe = (row: Float64Array): unknown =>
      unflatten(observation, row, 3, bytesOf(row.subarray(3 + observation.size)));
    await call(Call.create);
    return {
      // Each reset gets a seed, so that an episode is a function of its seed and its actions.
      async reset() {
        request[2] = drawSeed();
        return observe((await call(Call.reset))[0]);
      },
      async step(chosen) {
        flatten(action, chosen, request, 2, "action");
        const [row, info] = await call(Call.step);
        return {
          observation: observe(row),
          reward: row[0],
          terminated: row[1] > 0,
          truncated: row[2] > 0,
          metrics: info && metricsOf(info, row[1] + row[2] > 0),
        };
      },
      actionMask: this.masked
        ? () => unflattenCategories(action, latest, maskStartOf(this.layouts)) as Mask
        : undefined,
      close: () => call(Call.close),
    };
  }

  private send(row: Float64Array): Promise<CallResult> {
    return new Promise((resolve, reject) => {
      // By the next tick, every copy has queued its call for this vector step.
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
    const fail = (failedRow: number, error: Error): void => {
      // The call that failed is rejected first, because the first rejection is the one that is reported.
      for (const { reject } of [calls[Math.max(failedRow, 0)], ...calls]) reject(error);
    };
    try {
      const { head, numbers } = await this.python.ask<{ failure?: Failure; infos: Record<number, CallResult[1]> }>(
        rows,
      );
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

/** Each number in `info` gives two metrics: `name.mean` at every step, and `name` at an episode's last step. */
function metricsOf(info: Record<string, number>, ended: boolean): Record<string, number> {
  const metrics = ended ? { ...info } : {};
  for (const name in info) metrics[`${name}.mean`] = info[name];
  return metrics;
}

function errorOf({ message, traceback }: Failure): Error {
  return traceback ? Object.assign(new Error(message), { stack: traceback }) : new EnvironmentError(message);
}
