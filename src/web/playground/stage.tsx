import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { formatNumber } from "../../base/format.js";
import type { Env, EnvDefinition } from "../../environment/contract.js";
import type { PolicyData } from "../../policy/spec.js";
import type { FinishedEpisode } from "../../rollout/env-state.js";
import { Chart } from "../common/chart.js";
import { ActionBars, choiceNames } from "./action-bars.js";
import { painterOf } from "./painter.js";
import { type Decision, type PlaybackCallbacks, runPlayback } from "./playback.js";
import type { Showcase } from "./showcase.js";

interface Props {
  env: EnvDefinition;
  policy: PolicyData | undefined;
  showcase: Showcase;
  onError(message: string): void;
}

/** What the guest is asked for: one of the legal moves or, with none, a new game. */
interface Prompt {
  readonly legal?: readonly boolean[];
  answer(choice: number): void;
}

const TRACE_LENGTH = 200;
const TRACED_NUMBERS = 8;

/** The current policy at play, with what it chooses. */
export function Stage({ env, policy, showcase, onError }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [speed, setSpeed] = useState(1);
  const [seat, setSeat] = useState(-1);
  const [decision, setDecision] = useState<Decision>();
  /** Recent observations, if the environment cannot draw itself. */
  const [trace, setTrace] = useState<{ step: number; values: number[] }[]>();
  const [episode, setEpisode] = useState<FinishedEpisode>();
  const [prompt, setPrompt] = useState<Prompt>();
  const paint = useMemo(() => painterOf(env, policy), [env, policy]);
  const latest = useRef({ policy, speed, paint });
  latest.current = { policy, speed, paint };
  const { actionSpace, players = 0 } = env;
  const network = JSON.stringify(policy?.spec);

  useEffect(() => {
    const stop = new AbortController();
    const ask = (legal?: boolean[]): Promise<number> =>
      new Promise<number>((answer) => setPrompt({ legal, answer })).finally(() => setPrompt(undefined));
    const audience: PlaybackCallbacks = {
      policy: () => (JSON.stringify(latest.current.policy?.spec) === network ? latest.current.policy : undefined),
      stepsPerSecond: () => (showcase.pace ?? 30) * latest.current.speed,
      onEpisode: setEpisode,
      onFrame(copy, made) {
        if (stop.signal.aborted) return;
        if (made) setDecision(made);
        if (copy.render)
          return latest.current.paint(canvas.current as HTMLCanvasElement, copy, seat < 0 ? undefined : seat);
        const values = made?.observation.slice(0, TRACED_NUMBERS);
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
                return (
                  actionSpace.start +
                  (await ask(Array.from({ length: actionSpace.n }, (_, move) => !mask || !!mask[move])))
                );
              },
            },
    };
    for (const clear of [setDecision, setTrace, setEpisode, setPrompt]) clear(undefined);
    runPlayback(env, policy?.spec, audience, stop.signal).catch(
      (error) => stop.signal.aborted || onError(messageOf(error)),
    );
    return () => stop.abort();
  }, [env, network, seat]);

  const { board } = showcase;
  const names = choiceNames(env, showcase);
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
            <select
              aria-label="Who plays"
              value={seat}
              onChange={({ currentTarget }) => setSeat(Number(currentTarget.value))}
            >
              <option value={-1}>Watch it play itself</option>
              {Array.from({ length: players }, (_, own) => (
                <option key={own} value={own}>
                  Play as player {own + 1}
                </option>
              ))}
            </select>
          )}
          <select
            aria-label="Playback speed"
            value={speed}
            onChange={({ currentTarget }) => setSpeed(Number(currentTarget.value))}
          >
            {[0.25, 1, 4].map((factor) => (
              <option key={factor} value={factor}>
                {factor}× speed
              </option>
            ))}
          </select>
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

function observationPlot(trace: readonly { step: number; values: number[] }[]): Parameters<typeof Chart>[0]["plot"] {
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
