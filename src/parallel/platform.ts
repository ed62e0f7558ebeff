// What a platform adds to the portable core: threads and a BLAS. Node installs its own, and a browser has neither.
import { UsageError } from "../base/errors.js";
import { type LearningArena, openLearningArena, supportsFma } from "../kernels/backends.js";
import { MOST_SHARDS } from "../learner/model.js";
import type { Workbench } from "../learner/tasks.js";
import type { NetworkShape } from "../network/shape.js";
import type { Backend, ResolvedOptions } from "../options/options.js";
import type { PolicySpec } from "../policy/spec.js";

/** Whoever does the tasks of a job. `run` returns when all are done. */
export interface Team {
  run(job: number, tasks: number): void;
  /** When it resolves, no other thread will touch the memory again. */
  close(): Promise<void>;
}

/** What another thread needs to set up its own workbench. */
export interface Workshop {
  readonly arena: LearningArena;
  readonly spec: PolicySpec;
  readonly options: ResolvedOptions;
  readonly modelsAddress: number;
  /** Free memory for each helper's workbench. */
  readonly benchAddresses: readonly number[];
  /** Whether helpers are worth starting at once, rather than when the run has proved long. */
  readonly urgent: boolean;
}

export interface Blas {
  /** Whether it is known to be faster than the kernels. */
  readonly optimized: boolean;
  readonly threadSafe: boolean;
  /** Replaces the arena's large products. */
  attach(arena: LearningArena): void;
}

export interface Machine {
  cores(): number;
  /** Throws a `UsageError` that says how to get one, if there is none. */
  loadBlas(): Blas;
  assemble?(own: Workbench, workshop: Workshop): Team;
}

let machine: Machine = {
  cores: () => 1,
  loadBlas() {
    throw new UsageError('The "blas" backend needs Node. Use "auto".');
  },
};

export function installMachine(platform: Machine): void {
  machine = platform;
}

/** Below this width, calling a BLAS costs more than it saves. */
const BLAS_WIDTH = 32;

export interface Engine {
  readonly arena: LearningArena;
  readonly backend: Backend;
  readonly threads: number;
}

/** The choice depends only on the options and on what is installed, never on a timing, so a seed repeats its run. */
export async function openEngine(
  { backend: wanted, threads: asked }: ResolvedOptions,
  shape: NetworkShape,
): Promise<Engine> {
  if (wanted === "fma" && !supportsFma()) {
    throw new UsageError(
      'The "fma" backend needs relaxed SIMD, which this engine lacks: Node 20 and Chrome 114 have it. Use "auto".',
    );
  }
  if (asked !== "auto" && asked > 1 && !machine.assemble)
    throw new UsageError("Option threads needs Node: a browser learns on one.");
  const widths = [shape.numbers, ...shape.hidden, ...(shape.memory ? [shape.memory, shape.memory] : []), shape.outputs];
  const pays = widths.some((width, index) => Math.min(width, widths[index + 1] ?? 0) >= BLAS_WIDTH);
  const blas = wanted === "blas" ? machine.loadBlas() : wanted === "auto" && pays ? optimizedBlas() : undefined;
  const kernels = wanted !== "portable" && supportsFma() ? "fma" : "portable";
  const arena = await openLearningArena(kernels);
  blas?.attach(arena);
  const threads =
    blas?.threadSafe === false ? 1 : Math.min(asked === "auto" ? machine.cores() : asked, 2 * MOST_SHARDS);
  return { arena, backend: blas ? "blas" : kernels, threads };
}

export function assembleTeam(own: Workbench, workshop: Workshop): Team {
  if (machine.assemble && workshop.benchAddresses.length > 0) return machine.assemble(own, workshop);
  return {
    run(job, tasks) {
      for (let task = 0; task < tasks; task++) own.perform(job, task);
    },
    async close() {},
  };
}

function optimizedBlas(): Blas | undefined {
  try {
    const blas = machine.loadBlas();
    return blas.optimized ? blas : undefined;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}
