// Trains one run. The page starts a worker for each, and ends it to reset.
import { messageOf } from "../../base/errors.js";
import { thenClose } from "../../base/resources.js";
import type { Report } from "../../training/progress.js";
import { configureNewRun, snapshotOf, type TrainRequest } from "../../training/train.js";
import { Trainer } from "../../training/trainer.js";
import { makeEnv, type PlaygroundConfig } from "./session.js";
import type { Settings } from "./settings.js";

/** The run to start, or the most steps to take in a second: 0 pauses it. */
export type WorkerRequest = { session: PlaygroundConfig; settings: Settings } | number;
export type WorkerUpdate = { reports: Report[]; policy: Uint8Array; finished: boolean } | { error: string };

const UPDATE_MILLISECONDS = 150;
/** A run that is over in a moment still gets this many points on its curves. */
const MIN_POINTS = 200;

let speedLimit = Infinity;

self.onmessage = ({ data }: MessageEvent<WorkerRequest>) => {
  if (typeof data === "number") speedLimit = data;
  else learn(data.session, data.settings).catch((error) => post({ error: messageOf(error) }));
};

function post(update: WorkerUpdate): void {
  self.postMessage(update);
}

async function learn(session: PlaygroundConfig, { env: name, envOptions, ...given }: Settings): Promise<void> {
  const made = await makeEnv(session, name, envOptions);
  const { env, options } = await configureNewRun({ ...given, env: made.definition } as TrainRequest);
  const trainer = await Trainer.open({ env, options, label: made.label });
  const snapshot = snapshotOf(trainer);
  let reports: Report[] = [];
  let [keptAt, postedAt, postedSteps, idle] = [-Infinity, performance.now(), 0, 0];
  const onReport = async (report: Report): Promise<void> => {
    /** How long the steps since the last message should have taken. */
    const allowed = (): number => (1000 * (report.steps - postedSteps)) / speedLimit;
    const due = trainer.finished || Math.max(performance.now() - postedAt, allowed()) > UPDATE_MILLISECONDS;
    if (due || report.steps - keptAt >= options.steps / MIN_POINTS) {
      const seconds = report.seconds - idle / 1000;
      reports.push({ ...report, seconds, stepsPerSecond: report.steps / seconds });
      keptAt = report.steps;
    }
    if (!due) return;
    post({ reports, policy: snapshot(), finished: trainer.finished });
    const waitedFrom = performance.now();
    while (performance.now() < postedAt + allowed()) await new Promise((resolve) => setTimeout(resolve, 20));
    [reports, postedAt, postedSteps] = [[], performance.now(), report.steps];
    idle += postedAt - waitedFrom;
  };
  await thenClose(trainer, () => trainer.learn(onReport));
}
