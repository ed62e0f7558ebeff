import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { formatCount, formatSeconds } from "../../base/format.js";
import { builtIns } from "../../catalog/names.js";
import type { EnvDefinition } from "../../environment/contract.js";
import type { Options } from "../../options/options.js";
import { readPolicy, writePolicy } from "../../policy/file.js";
import type { PolicyData } from "../../policy/spec.js";
import { requireSameSpaces } from "../../spaces/describe.js";
import { resolveOptions } from "../../training/resolve-options.js";
import { Curves } from "./curves.js";
import { displayConfigOf } from "./display-config.js";
import { Form } from "./form.js";
import { PlaybackView } from "./playback-view.js";
import { makeEnv, type PlaygroundConfig } from "./session.js";
import { readUrl, type Settings, writeUrl } from "./settings.js";
import { useFollowedRun } from "./use-followed-run.js";
import { type Training, useTraining } from "./use-training.js";

/** At full speed, most tasks are learned before their first episode has been watched. */
const SLOW_STEPS_PER_SECOND = 5000;
const MAX_POLICY_BYTES = 2 ** 28;

export function TrainView({ session, visible }: { session: PlaygroundConfig; visible: boolean }): VNode {
  const [settings, setSettings] = useState(() => readUrl(session));
  const [loaded, setLoaded] = useState<{ key: string; env: EnvDefinition }>();
  const [policy, setPolicy] = useState<PolicyData>();
  const [failure, setFailure] = useState<string>();
  const [slow, setSlow] = useState(false);
  const training = useTraining(session, slow ? SLOW_STEPS_PER_SECOND : Infinity, setPolicy, setFailure);
  const run = useFollowedRun(session);
  const picker = useRef<HTMLInputElement>(null);
  const key = keyOf(settings);
  const env = loaded?.key === key ? loaded.env : undefined;
  const followed = settings.env === session.env ? run : undefined;
  const shown = policy ?? followed?.policy;
  const { defaults, problem } = useMemo(() => validate(settings, env), [settings, env]);

  useEffect(() => writeUrl(settings), [settings]);
  useEffect(() => {
    let current = true;
    makeEnv(session, settings.env, settings.envOptions).then(
      ({ definition }) => current && setLoaded({ key, env: definition }),
      (error) => current && setFailure(messageOf(error)),
    );
    return () => {
      current = false;
    };
  }, [key]);

  const reset = (): void => {
    training.reset();
    setPolicy(undefined);
    if (env) setFailure(undefined);
  };
  const change = (next: Settings): void => {
    if (keyOf(next) !== key) reset();
    if (env || keyOf(next) !== key) setFailure(undefined);
    setSettings(next);
  };
  const start = (): void => {
    reset();
    training.start(settings);
  };
  const open = async (file: File): Promise<void> => {
    if (file.size > MAX_POLICY_BYTES) throw new Error(`It is over ${MAX_POLICY_BYTES / 2 ** 20} MiB.`);
    const opened = readPolicy(new Uint8Array(await file.arrayBuffer()));
    const { name, builtIn, options = {} } = opened.spec.environment;
    const envOptions = Object.entries(options)
      .map(([option, value]) => `${option}=${JSON.stringify(value)}`)
      .join("; ");
    const next = builtIn && builtIns.has(name) ? { env: name, envOptions } : settings;
    requireSameSpaces(opened.spec, (await makeEnv(session, next.env, next.envOptions)).definition);
    reset();
    setFailure(undefined);
    if (keyOf(next) !== key) setSettings(next);
    setPolicy(opened);
  };
  const { status } = training;
  const running = status === "training" || status === "paused";

  return (
    <div class="stack" hidden={!visible}>
      <section class="card stack" aria-label="Settings">
        <div class="row">
          <button type="button" class="primary" onClick={running ? training.toggle : start}>
            {{ idle: "Start", training: "Pause", paused: "Resume", finished: "Train again" }[status]}
          </button>
          <button type="button" onClick={reset}>
            Reset
          </button>
          <label class="tick">
            <input type="checkbox" checked={slow} onChange={() => setSlow(!slow)} />
            Learn slowly
          </label>
          <p class="muted grow" id="status">
            {describeStatus(training, env)}
          </p>
          <button type="button" disabled={!shown} onClick={() => shown && download(shown)}>
            Download policy
          </button>
          <button type="button" onClick={() => picker.current?.click()}>
            Open policy
          </button>
          <input
            ref={picker}
            type="file"
            hidden
            onChange={({ currentTarget }) => {
              const file = currentTarget.files?.[0];
              if (file) open(file).catch((error) => setFailure(`Could not open ${file.name}. ${messageOf(error)}`));
              currentTarget.value = "";
            }}
          />
        </div>
        <Form session={session} settings={settings} defaults={defaults} onChange={change} />
        {running && training.report && training.runs.at(-1)?.settings !== settings && (
          <p class="muted">These settings are for the next run. Reset to start it.</p>
        )}
      </section>
      {(problem ?? failure) && (
        <p class="card alert" role="alert">
          {problem ?? failure}
        </p>
      )}
      <div class="halves">
        {env && visible && (
          <PlaybackView
            key={key}
            env={env}
            policy={shown}
            display={displayConfigOf(session, settings.env)}
            onError={setFailure}
          />
        )}
        <Curves
          runs={training.runs.filter((one) => one.settings.env === settings.env)}
          followed={followed && { label: `${session.run}`, columns: followed.columns }}
          onClearEarlierRuns={training.clearEarlierRuns}
        />
      </div>
    </div>
  );
}

function keyOf({ env, envOptions }: Settings): string {
  return JSON.stringify([env, envOptions]);
}

/** Resolves the form's options. Returns the values for its empty fields, or the error if a field is invalid. */
function validate(
  { env: _, envOptions: __, ...options }: Settings,
  env: EnvDefinition | undefined,
): { defaults?: Options; problem?: string } {
  try {
    return { defaults: env && resolveOptions(options, env) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

function describeStatus({ status, report }: Training, env: EnvDefinition | undefined): string {
  if (!report) return status === "idle" ? (env?.description ?? "") : "Starting…";
  const { steps, totalSteps, seconds, stepsPerSecond } = report;
  const progress =
    status === "finished" ? `Finished: ${formatCount(steps)}` : `${formatCount(steps)} of ${formatCount(totalSteps)}`;
  return `${progress} steps · ${formatSeconds(seconds)} · ${formatCount(stepsPerSecond)} steps/s`;
}

function download(policy: PolicyData): void {
  const href = URL.createObjectURL(new Blob([writePolicy(policy)]));
  Object.assign(document.createElement("a"), { href, download: `${policy.spec.environment.name}.safetensors` }).click();
  URL.revokeObjectURL(href);
}
