import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { formatNumber } from "../../base/format.js";
import type { Env, EnvDefinition } from "../../environment/contract.js";
import type { PolicyData } from "../../policy/spec.js";
import type { Plot } from "../../reports/plot.js";
import type { FinishedEpisode } from "../../rollout/env-state.js";
import { Chart } from "../common/chart.js";
import { ActionBars, choiceNames } from "./action-bars.js";
import type { DisplayConfig } from "./display-config.js";
import { NumberSelect } from "./number-select.js";
import { type Decision, type PlaybackCallbacks, runPlayback } from "./playback.js";
import { createRenderer } from "./renderer.js";

interface Props {
  env: EnvDefinition;
  policy: PolicyData | undefined;
  display: DisplayConfig;
  onError(message: string): void;
}

/** Input that the human player is asked for: a legal move or, if `legal` is absent, a click to start a new game. */
interface Prompt {
  readonly legal?: readonly boolean[];
  answer(choice: number): void;
}

const TRACE_LENGTH = 200;
const TRACED_NUMBERS = 8;

/** Shows the current policy playing the environment, with its actions and their probabilities. */
export function PlaybackView({ env, policy, display, onError }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [speed, setSpeed] = useState(1);
  const [seat, setSeat] = useState(-1);
  const [decision, setDecision] = useState<Decision>();
  /** The recent observations, which are charted if the environment has no `render`. */
  const [trace, setTrace] = useState<{ step: number; values: number[] }[]>();
  const [episode, setEpisode] = useState<FinishedEpisode>();
  const [prompt, setPrompt] = useState<Prompt>();
  const draw = useMemo(() => createRenderer(env, policy), [env, policy]);
  const latest = useRef({ policy, speed, draw });
  latest.current = { policy, speed, draw };
  const { actionSpace, players = 0 } = env;
  const specKey = JSON.stringify(policy?.spec);

  useEffect(() => {
    const stop = new AbortController();
    const ask = (legal?: boolean[]): Promise<number> =>
      new Promise<number>((answer) => setPrompt({ legal, answer })).finally(() => setPrompt(undefined));
    const callbacks: PlaybackCallbacks = {
      policy: () => (JSON.stringify(latest.current.policy?.spec) === specKey ? latest.current.policy : undefined),
      stepsPerSecond: () => (display.pace ?? 30) * latest.current.speed,
      onEpisode: setEpisode,
      onFrame(copy, newDecision) {
        if (stop.signal.aborted) return;
        if (newDecision) setDecision(newDecision);
        if (copy.render)
          return latest.current.draw(canvas.current as HTMLCanvasElement, copy, seat < 0 ? undefined : seat);
        const values = newDecision?.observation.slice(0, TRACED_NUMBERS);
        setTrace((old = []) =>
          values ? [...old.slice(1 - TRACE_LENGTH), { step: (old.at(-1)?.step ?? 0) + 1, values }] : old,
        );
      },
      human:
        seat < 0 || actionSpace.type !== "discrete"
          ? undefined
          : {
              seat,
              ready: () => ask(),
              async move(copy: Env) {
                const mask = copy.actionMask?.() as ArrayLike<unknown> | undefined;
                const legal = Array.from({ length: actionSpace.n }, (_, move) => !mask || !!mask[move]);
                return actionSpace.start + (await ask(legal));
              },
            },
    };
    for (const clear of [setDecision, setTrace, setEpisode, setPrompt]) clear(undefined);
    runPlayback(env, policy?.spec, callbacks, stop.signal).catch(
      (error) => stop.signal.aborted || onError(messageOf(error)),
    );
    return () => stop.abort();
  }, [env, specKey, seat]);

  const { board } = display;
  const names = choiceNames(env, display);
  const moves = seat >= 0 && (
    <div
      class={board ? "board" : "row"}
      style={board && { width: `${67.5 * board.aspect}%`, gridTemplateColumns: `repeat(${board.columns}, 1fr)` }}
    >
      {names.map((name, move) => (
        <button
          key={name}
          type="button"
          aria-label={`Move ${name}`}
          aria-disabled={!prompt?.legal?.[move]}
          onClick={() => prompt?.legal?.[move] && prompt.answer(move)}
        >
          {board ? "" : name}
        </button>
      ))}
    </div>
  );

  return (
    <section class="stack" aria-label="The policy at play">
      {trace && <Chart plot={observationPlot(trace)} height={340} />}
      <div class="screen" hidden={trace !== undefined}>
        <canvas
          ref={canvas}
          width={800}
          height={600}
          role="img"
          aria-label={`${env.name}, as the current policy plays it`}
        />
        {board && moves}
      </div>
      <div class="card stack">
        <div class="row">
          <p class="muted grow" aria-live={seat >= 0 ? "polite" : "off"}>
            {seat >= 0 ? describeTurn(prompt, episode, seat) : describePlay(policy, episode)}
          </p>
          {prompt && !prompt.legal && (
            <button type="button" onClick={() => prompt.answer(0)}>
              New game
            </button>
          )}
          {players > 1 && actionSpace.type === "discrete" && (
            <NumberSelect
              label="Who plays"
              value={seat}
              choices={[-1, ...Array(players).keys()]}
              describe={(choice) => (choice < 0 ? "Watch it play itself" : `Play as player ${choice + 1}`)}
              onChange={setSeat}
            />
          )}
          <NumberSelect
            label="Playback speed"
            value={speed}
            choices={[0.25, 1, 4]}
            describe={(factor) => `${factor}× speed`}
            onChange={setSpeed}
          />
        </div>
        {!board && moves}
        {seat < 0 && <ActionBars env={env} names={names} decision={decision} />}
        {seat >= 0 && trace && (
          <p class="muted">You see: {decision?.observation.slice(0, 100).map(formatNumber).join(", ")}</p>
        )}
      </div>
    </section>
  );
}

function observationPlot(trace: readonly { step: number; values: number[] }[]): Plot {
  const x = trace.map(({ step }) => step);
  const lines = (trace[0]?.values ?? []).map((_, colour) => ({
    label: `${colour}`,
    colour,
    x,
    y: trace.map(({ values }) => values[colour]),
  }));
  return { title: "Observations (add render to draw it)", xLabel: "Steps", yLabel: "Value", lines };
}

function describePlay(policy: PolicyData | undefined, episode: FinishedEpisode | undefined): string {
  const returns = episode?.seats?.slice(0, 4).map((seat) => seat.return) ?? [episode?.return ?? null];
  return `${policy ? "The current policy" : "Random play, until you train"}${episode ? ` · last return ${returns.map(formatNumber).join(", ")}` : ""}`;
}

function describeTurn(prompt: Prompt | undefined, episode: FinishedEpisode | undefined, seat: number): string {
  if (!prompt) return "Its move.";
  if (prompt.legal) return "Your move.";
  const returns = episode?.seats?.map((one) => one.return) ?? [];
  const [lost, won] = [returns.some((other) => other > returns[seat]), returns.some((other) => other < returns[seat])];
  return `${lost ? "You lose" : won ? "You win" : "A draw"}, with a return of ${formatNumber(returns[seat])}.`;
}
