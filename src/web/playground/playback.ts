// Plays an environment with the current policy, slowly enough to watch.

import { Yielder } from "../../base/yielder.js";
import type { Env, EnvDefinition, GameEnv } from "../../environment/contract.js";
import { playEpisodes, withEnvSession } from "../../evaluation/play-episodes.js";
import { networkPlayer, playerOf } from "../../evaluation/players.js";
import type { PolicyData, PolicySpec } from "../../policy/spec.js";
import type { Player } from "../../rollout/collector.js";
import type { FinishedEpisode } from "../../rollout/env-state.js";

/** The latest observation and action. With several characters, they are those of the first. */
export interface Decision {
  readonly observation: number[];
  /** The continuous part of the action, and the probability of each discrete choice. */
  readonly continuousActions: number[];
  readonly probabilities: number[];
}

export interface PlaybackCallbacks {
  /** The latest policy, whose network must match the `spec` that playback began with. Without one, play is random. */
  policy(): PolicyData | undefined;
  /** The number of calls of `step` in a second. */
  stepsPerSecond(): number;
  onFrame(copy: Env, decision: Decision | undefined): void;
  onEpisode(episode: FinishedEpisode): void;
  /** A person who takes one seat of a turn-based game. The policy then plays greedily. */
  readonly human?: { readonly seat: number; move(copy: Env): Promise<number>; ready(): Promise<unknown> };
}

const LAST_FRAME_MILLISECONDS = 400;

/** Plays until `signal` aborts, and then rejects. */
export async function runPlayback(
  env: EnvDefinition,
  spec: PolicySpec | undefined,
  callbacks: PlaybackCallbacks,
  signal: AbortSignal,
): Promise<void> {
  const seed = Math.floor(Math.random() * 2 ** 53);
  let decision: Decision | undefined;
  const paced = withPacing(env, callbacks, () => decision);
  const settings = { count: 1, seed, actionRepeat: spec?.actionRepeat, stepTimeout: "none" } as const;
  return withEnvSession(paced, settings, async (session) => {
    const network = spec && networkPlayer(spec, session, callbacks.human ? 0 : 1);
    const { act, rollout } = network ?? playerOf("random", session);
    const { observation, action } = rollout.layouts;
    let loaded: PolicyData | undefined;
    const player: Player = {
      rollout,
      act(columns, first, count, streams) {
        const latest = callbacks.policy();
        if (latest && latest !== loaded) network?.actor.load(latest);
        loaded = latest;
        act(columns, first, count, streams);
        decision = {
          observation: [...columns.observations.subarray(0, observation.size)],
          continuousActions: [...columns.actions.subarray(0, action.continuousSize)],
          probabilities: [...(network?.actor.categorical.probabilities ?? [])].filter(
            (_, cell) => cell % (network?.actor.categorical.capacity ?? 1) === 0,
          ),
        };
      },
    };
    const yielder = new Yielder(signal);
    for (let first = 0; ; first++) {
      const { episodes } = await playEpisodes(session, { player, first, count: 1, seed, yielder });
      callbacks.onEpisode(episodes[0]);
      const milliseconds = Math.max(LAST_FRAME_MILLISECONDS, 2000 / callbacks.stepsPerSecond());
      await yielder.waitFor(callbacks.human?.ready() ?? new Promise((resolve) => setTimeout(resolve, milliseconds)));
    }
  });
}

/** Wraps an environment so that each step waits for its scheduled time, or for the human's move, and is then drawn. */
function withPacing(
  env: EnvDefinition,
  callbacks: PlaybackCallbacks,
  decision: () => Decision | undefined,
): EnvDefinition {
  const { human } = callbacks;
  let nextStepAt = 0;
  const waitForNextStep = async (): Promise<void> => {
    // The schedule may lag the clock by a frame or two, because a high speed needs several steps in each frame.
    nextStepAt = Math.max(nextStepAt, performance.now() - 40) + 1000 / callbacks.stepsPerSecond();
    while (performance.now() < nextStepAt) await new Promise(requestAnimationFrame);
  };
  return {
    ...env,
    async create(context) {
      const copy = (await env.create(context)) as Env & Partial<Pick<GameEnv, "currentPlayer">>;
      const draw = async <Result>(result: Result, latest?: Decision): Promise<Awaited<Result>> => {
        const settled = await result;
        callbacks.onFrame(copy, latest);
        return settled;
      };
      return {
        reset: () => draw(copy.reset()),
        async step(action: Parameters<Env["step"]>[0]) {
          if (human && copy.currentPlayer?.() === human.seat) {
            callbacks.onFrame(copy, decision());
            return draw(copy.step(await human.move(copy)));
          }
          await waitForNextStep();
          // The policy's decision is hidden from a human player, since its observation may hold private information.
          return draw(copy.step(action), human ? undefined : decision());
        },
        actionMask: copy.actionMask?.bind(copy),
        currentPlayer: copy.currentPlayer?.bind(copy),
        close: copy.close?.bind(copy),
      };
    },
  };
}
