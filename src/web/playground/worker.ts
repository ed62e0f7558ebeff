// Trains one run. The page starts a worker for each, and ends it to reset.
import { messageOf } from "../../base/errors.js";
import { thenClose } from "../../base/resources.js";
import type { Report } from "../../training/progress.js";
import { configureNewRun, snapshotOf, type TrainRequest } from "../../training/train.js";
import { Trainer } from "../../training/trainer.js";
import { makeEnv, type Session } from "./session.js";
import type { Settings } from "./settings.js";

/** The run to start, or the most steps to take in a second: 0 pauses it. */
export type Order = { session: Session; settings: Settings } | number;
export type News = { reports: Report[]; policy: Uint8Array; finished: boolean } | { error: string };

const NEWS_MILLISECONDS = 150;
/** A run that is over in a moment still gets this many points on its curves. */
const LEAST_POINTS = 200;

let speedLimit = Infinity;

self.onmessage = ({ data }: MessageEvent<Order>) => {
  if (typeof data === "number") speedLimit = data;
  else learn(data.session, data.settings).catch((error) => tell({ error: messageOf(error) }));
};

function tell(news: News): void {
  self.postMessage(news);
}

async function learn(session: Session, { env: name, envOptions, ...given }: Settings): Promise<void> {
  const made = await makeEnv(session, name, envOptions);
  const { env, options } = await configureNewRun({ ...given, env: made.definition } as TrainRequest);
  const trainer = await Trainer.open({ env, options, label: made.label });
  const snapshot = snapshotOf(trainer);
  let reports: Report[] = [];
  let [keptAt, toldAt, toldSteps, idle] = [-Infinity, performance.now(), 0, 0];
  const onReport = async (report: Report): Promise<void> => {
    /** How long the steps since the last news should have taken. */
    const allowed = (): number => (1000 * (report.steps - toldSteps)) / speedLimit;
    const due = trainer.finished || Math.max(performance.now() - toldAt, allowed()) > NEWS_MILLISECONDS;
    if (due || report.steps - keptAt >= options.steps / LEAST_POINTS) {
      const seconds = report.seconds - idle / 1000;
      reports.push({ ...report, seconds, stepsPerSecond: report.steps / seconds });
      keptAt = report.steps;
    }
    if (!due) return;
    tell({ reports, policy: snapshot(), finished: trainer.finished });
    const waitedFrom = performance.now();
    while (performance.now() < toldAt + allowed()) await new Promise((resolve) => setTimeout(resolve, 20));
    [reports, toldAt, toldSteps] = [[], performance.now(), report.steps];
    idle += toldAt - waitedFrom;
  };
  await thenClose(trainer, () => trainer.learn(onReport));
}
