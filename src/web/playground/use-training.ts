import { useEffect, useRef, useState } from "preact/hooks";
import { readPolicy } from "../../policy/file.js";
import type { PolicyData } from "../../policy/spec.js";
import { downsample } from "../../reports/curves.js";
import { type Columns, LIVE_FIELDS } from "../../reports/plot.js";
import type { Report } from "../../training/progress.js";
import type { PlaygroundConfig } from "./session.js";
import type { Settings } from "./settings.js";
import type { WorkerRequest, WorkerUpdate } from "./worker.js";

export interface ChartedRun {
  readonly number: number;
  readonly settings: Settings;
  readonly columns: Columns;
}

export interface Training {
  readonly status: "idle" | "training" | "paused" | "finished";
  /** The most recent runs, with the current one last. */
  readonly runs: readonly ChartedRun[];
  readonly report: Report | undefined;
  start(settings: Settings): void;
  toggle(): void;
  reset(): void;
  clearEarlierRuns(): void;
}

const MAX_RUNS = 6;
const MAX_POINTS = 600;

/** Trains one run at a time in a Web Worker, and keeps the curves of recent runs. */
export function useTraining(
  session: PlaygroundConfig,
  speedLimit: number,
  onPolicy: (policy: PolicyData) => void,
  onError: (message: string) => void,
): Training {
  const worker = useRef<Worker>(undefined);
  const started = useRef(0);
  const [status, setStatus] = useState<Training["status"]>("idle");
  const [runs, setRuns] = useState<readonly ChartedRun[]>([]);
  const [report, setReport] = useState<Report>();
  const send = (message: WorkerRequest): void => worker.current?.postMessage(message);
  const stop = (next: Training["status"]): void => {
    worker.current?.terminate();
    worker.current = undefined;
    setStatus(next);
  };
  const fail = (message: string): void => {
    stop("idle");
    onError(message);
  };
  useEffect(() => send(status === "paused" ? 0 : speedLimit), [status, speedLimit]);
  useEffect(() => () => worker.current?.terminate(), []);

  return {
    status,
    runs,
    report,
    start(settings) {
      stop("training");
      setReport(undefined);
      let run: ChartedRun | undefined;
      const newWorker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
      worker.current = newWorker;
      newWorker.onerror = (event) => {
        event.preventDefault();
        fail(`Training failed: ${event.message ?? "its worker could not be loaded."}`);
      };
      newWorker.onmessage = ({ data }: MessageEvent<WorkerUpdate>) => {
        if (worker.current !== newWorker) return;
        if ("error" in data) return fail(data.error);
        const number = run?.number ?? ++started.current;
        const next = { number, settings, columns: extend(run?.columns, data.reports) };
        run = next;
        const isKept = (other: ChartedRun): boolean => other.number !== number && other.settings.env === settings.env;
        setRuns((old) => [...old.filter(isKept), next].slice(-MAX_RUNS));
        setReport(data.reports.at(-1));
        onPolicy(readPolicy(data.policy));
        if (data.finished) stop("finished");
      };
      send({ session, settings });
      send(speedLimit);
    },
    toggle() {
      setStatus(status === "paused" ? "training" : "paused");
    },
    reset() {
      stop("idle");
      setReport(undefined);
    },
    clearEarlierRuns: () => setRuns((old) => (report ? old.slice(-1) : [])),
  };
}

function extend(columns: Columns | undefined, reports: readonly Report[]): Columns {
  const longer = Object.fromEntries(
    LIVE_FIELDS.map((name) => [name, [...(columns?.[name] ?? []), ...reports.map((report) => report[name] ?? null)]]),
  );
  return longer.steps.length > MAX_POINTS ? downsample(longer, MAX_POINTS / 2) : longer;
}
