// A thread that runs one job at a time. An environment may block it while the main thread renews the queue's locks.
import { Tinypool } from "tinypool";
import { messageOf, PolicygradError } from "../../base/errors.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { fingerprintOf } from "../envs/fingerprint.js";
import { loadEnv } from "../envs/load-env.js";
import { closeIdleTrainers, runEpisodesJob } from "../jobs/episodes.js";
import type { Task, ThreadData } from "../jobs/job-pool.js";
import { type Job, type JobContext, OTHER_VERSION, type OutcomeOf } from "../jobs/jobs.js";
import { provideOwnPackage } from "../modules/own-package.js";
import { installNode } from "../platform/install.js";
import { runTrial } from "../sweeps/trial.js";

const STOP_POLL_MILLISECONDS = 50;

installNode();
provideOwnPackage(() => import("../index.js"));
const loaded = new Map<string, { fingerprint: string; env: EnvDefinition }>();
const { stop, notices }: ThreadData = Tinypool.workerData;
const channel = new BroadcastChannel(notices);
const onNotice = (message: string): void => channel.postMessage(message);
// After an uncaught error, Node ends the thread by calling `process.exit`, so the original must be restored.
const { exit } = process;
process.on("uncaughtExceptionMonitor", () => Object.assign(process, { exit }));
// `process.exit` would end this thread alone, and the pool would wait for it for ever.
process.exit = (code) => {
  throw new PolicygradError(`process.exit(${code ?? ""}) was called`);
};

export default function handle(message: Task | "close"): Promise<unknown> {
  return message === "close" ? closeIdleTrainers() : runTask(message);
}

async function runTask({ job, heartbeat, ...jobContext }: Task): Promise<OutcomeOf<Job> | undefined> {
  let timer: NodeJS.Timeout | undefined;
  try {
    const env = await loadVersion(jobContext);
    if (!job || !heartbeat) return undefined;
    heartbeat[0]++;
    const cancelled = new AbortController();
    timer = setInterval(() => {
      heartbeat[0]++;
      if (heartbeat[1] || stop[0]) cancelled.abort();
    }, STOP_POLL_MILLISECONDS);
    return await (job.kind === "trial"
      ? runTrial(job, env, jobContext, cancelled.signal, onNotice)
      : runEpisodesJob(job, env, cancelled.signal, onNotice));
  } catch (error) {
    // Only text is sent, since the user's error may hold values that cannot be cloned.
    const { cause } = Object(error);
    throw new Error(messageOf(error), cause instanceof Error ? { cause: cause.stack } : {});
  } finally {
    clearInterval(timer);
  }
}

/** An environment is loaded once, and again only for a job that wants another version of it. */
async function loadVersion({ source, fingerprint }: JobContext): Promise<EnvDefinition> {
  const key = JSON.stringify(source);
  const known = loaded.get(key);
  if (known?.fingerprint === fingerprint) return known.env;
  if ((await fingerprintOf(source)) !== fingerprint) throw new PolicygradError(OTHER_VERSION);
  const env = await loadEnv(source);
  loaded.set(key, { fingerprint, env });
  return env;
}
