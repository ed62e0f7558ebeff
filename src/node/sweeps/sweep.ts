// Runs a sweep's trials, on this machine or over a queue, and ranks the results.

import { rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { messageOf, mustBe, UsageError } from "../../base/errors.js";
import { thenClose } from "../../base/resources.js";
import { Yielder } from "../../base/yielder.js";
import { isCompetitive } from "../../checker/random-play.js";
import { measureOccupancy } from "../../evaluation/probes.js";
import { whole } from "../../options/option-types.js";
import type { Options } from "../../options/options.js";
import { parseValue, requireRecord } from "../../options/parse.js";
import { describeSweep } from "../../reports/sweep.js";
import { type Candidate, planSweep, type SweepConfig, type SweepPlan } from "../../sweeps/plan.js";
import { type Ranked, rank, type TrialResult } from "../../sweeps/ranking.js";
import { type EnvLocation, type EnvSource, sourceOf } from "../envs/env-source.js";
import { digest, fingerprintOf } from "../envs/fingerprint.js";
import { loadEnv } from "../envs/load-env.js";
import { writeAtomically } from "../files/write.js";
import { type JobPool, openJobPool } from "../jobs/job-pool.js";
import { type TrialJob, timeoutOf } from "../jobs/jobs.js";
import { readRun, writePage } from "../pages/report.js";
import { Dispatcher, type DispatcherSettings, JobError } from "../queue/dispatcher.js";
import type { QueueRequest } from "../queue/remote.js";
import { type ScoreOrError, SweepFolder } from "./folder.js";
import { type FindTrial, openVersion1Trials } from "./version-1.js";

export interface SweepRequest extends EnvLocation, Partial<SweepConfig>, QueueRequest {
  /** A new folder, or that of a sweep to finish. */
  out: string;
  /** How many trials run at once on this machine: one for each core by default. */
  concurrency?: number;
  /** Called as each trial ends. `done` counts the finished trials, and `total` all of them. */
  onTrial?: (trial: TrialResult & { varied: Options; done: number; total: number }) => void;
  /** Aborting saves the running trials, and then rejects the sweep. */
  signal?: AbortSignal;
}

export interface SweepResult {
  /** The best first. */
  ranking: Ranked[];
  /** The paths of the HTML report, and of the best options unless every trial failed. */
  report: string;
  best: string | null;
}

interface Trial {
  /** The name hashes the options and the environment, so an edit never leaves a stale result in the ranking. */
  readonly name: string;
  readonly candidate: Candidate;
  readonly seed: number;
  readonly job: TrialJob;
}

/** Runs trials locally or on a queue. `run` writes a run folder, and returns the score or the error. */
interface Runner {
  run(trial: Trial): Promise<ScoreOrError>;
  close(): Promise<void>;
}

/** Trains every candidate on every seed, and ranks them. Called again on the same folder, it does only what is missing. */
export async function sweep(request: SweepRequest): Promise<SweepResult> {
  requireRecord("The argument of sweep", request, "{ env, grid, out }");
  const { env: location, envOptions, python, wrappers, ...rest } = request;
  const { out, queue, concurrency, onTrial, onNotice = console.warn, signal, ...search } = rest;
  if (typeof out !== "string" || out === "") throw new UsageError(mustBe("out", out, "the path of a folder, as text"));
  if (queue !== undefined && concurrency !== undefined)
    throw new UsageError("Option concurrency would have no effect: over a queue, each worker has its own.");
  const threads = parseValue<number>(
    "concurrency",
    whole(1, 256),
    concurrency ?? Math.min(availableParallelism(), 256),
  );
  const source = sourceOf({ env: location, envOptions, python, wrappers });
  const env = await loadEnv(source);
  const plan = planSweep(search, env, await measureOccupancy(env));
  const fingerprint = await fingerprintOf(source);
  const opponent = (await isCompetitive(env)) ? "random" : undefined;
  const identity = [fingerprint, Object.entries(source.envOptions).sort()];

  const folder = await SweepFolder.open(out);
  try {
    const findStored = await openVersion1Trials(folder, source, plan);
    const trials = plan.candidates.map((candidate) => trialsOf(candidate, plan, identity, opponent, findStored));
    const results = new Map<Trial, ScoreOrError>();
    for (const trial of trials.flat()) {
      const score = folder.readScore(trial.name);
      if (score !== undefined) results.set(trial, { score });
    }
    const resultOf = (trial: Trial): TrialResult => ({
      folder: folder.runFolder(trial.name),
      seed: trial.seed,
      ...results.get(trial),
    });
    const missing = trials.flat().filter((trial) => !results.has(trial));
    const total = trials.flat().length;
    if (results.size > 0) onNotice(`${results.size} of ${total} trials are done already.`);

    if (missing.length > 0) {
      const runner =
        queue === undefined
          ? localRunner(folder, source, fingerprint, await openJobPool(Math.min(threads, missing.length), onNotice))
          : await openQueueRunner(folder, queue, { owner: folder.id, source, envName: env.name, onNotice });
      let closing = false;
      const finish = async (trial: Trial): Promise<void> => {
        const result = await runner.run(trial);
        // A trial that was interrupted by closing has not failed, so no result is written.
        if (closing) return;
        folder.writeResult(trial.name, result);
        results.set(trial, result);
        onTrial?.({ ...resultOf(trial), varied: trial.candidate.varied, done: results.size, total });
      };
      await thenClose(runner, () =>
        new Yielder(signal).waitFor(Promise.all(missing.map(finish))).finally(() => {
          closing = true;
        }),
      );
    }
    const finished = plan.candidates.map((candidate, index) => ({ ...candidate, trials: trials[index].map(resultOf) }));
    return await writeResults(out, env.name, source, plan, rank(finished));
  } finally {
    folder.release();
  }
}

function trialsOf(
  candidate: Candidate,
  { seeds, episodes, greedy }: SweepPlan,
  env: unknown,
  opponent: TrialJob["opponent"],
  findStored: FindTrial,
): Trial[] {
  const key = digest([env, Object.entries(candidate.resolved).sort(), episodes, greedy]);
  const timeout = timeoutOf(candidate.resolved, candidate.resolved.envs);
  // Each trial gets one thread, since parallel trials use the cores better than one trial's threads do.
  return seeds.map((seed) => ({
    name: findStored(candidate, seed) ?? `${key}-seed-${seed}`,
    candidate,
    seed,
    job: { kind: "trial", options: { threads: 1, ...candidate.options, seed }, episodes, greedy, opponent, timeout },
  }));
}

function localRunner(folder: SweepFolder, source: EnvSource, fingerprint: string, jobPool: JobPool): Runner {
  return {
    run: ({ name, job }) =>
      jobPool
        .run(job, { source, fingerprint, folder: folder.runFolder(name) })
        .catch((error) => ({ error: messageOf(error) })),
    close: jobPool.close,
  };
}

async function openQueueRunner(folder: SweepFolder, url: string, settings: DispatcherSettings): Promise<Runner> {
  const dispatcher = await Dispatcher.open(url, settings);
  return {
    async run({ name, job, candidate }) {
      try {
        const { score, files } = await dispatcher.run(name, job);
        const options = { ...candidate.resolved, ...job.options };
        folder.storeRun(name, { source: settings.source, options, estimator: false, started: false }, files);
        return { score };
      } catch (error) {
        if (!(error instanceof JobError)) throw error;
        return { error: error.message };
      }
    },
    close: () => dispatcher.close(),
  };
}

async function writeResults(
  out: string,
  name: string,
  { envOptions }: EnvSource,
  plan: SweepPlan,
  ranking: Ranked[],
): Promise<SweepResult> {
  const [report, best] = [join(out, "report.html"), ranking[0].score === null ? null : join(out, "best.yaml")];
  writeAtomically(join(out, "ranking.json"), `${JSON.stringify(ranking, null, 2)}\n`);
  writeAtomically(report, writePage(describeSweep(name, plan, ranking, readRun)));
  const header =
    Object.keys(envOptions).length > 0
      ? `# These suit the environment's options ${JSON.stringify(envOptions)}: give train the same --env-option.\n`
      : "";
  if (best) writeAtomically(best, header + (await import("js-yaml")).dump(ranking[0].options, { flowLevel: 1 }));
  else rmSync(join(out, "best.yaml"), { force: true });
  return { ranking, report, best };
}
