// Plays an environment with the current policy, at a pace that can be watched.

import { thenClose } from "../../base/resources.js";
import { Yielder } from "../../base/yielder.js";
import type { Env, EnvDefinition, GameEnv } from "../../environment/contract.js";
import { openVectorEnv } from "../../environment/open-vector-env.js";
import { networkPlayer, playerOf } from "../../evaluation/players.js";
import { withArena } from "../../kernels/backends.js";
import type { PolicyData, PolicySpec } from "../../policy/spec.js";
import { Collector, type Player } from "../../rollout/collector.js";
import type { FinishedEpisode } from "../../rollout/env-state.js";

/** What was last seen and chosen. With several characters, it is the first one's. */
export interface Decision {
  readonly observation: number[];
  /** The action's real numbers, and the chance of each discrete choice. */
  readonly numbers: number[];
  readonly probabilities: number[];
}

export interface Audience {
  /** The latest policy, which has the network that the show began with. Without one, play is random. */
  policy(): PolicyData | undefined;
  /** Calls of `step` in a second. */
  pace(): number;
  onFrame(copy: Env, decision: Decision | undefined): void;
  onEpisode(episode: FinishedEpisode): void;
  /** A person who has one seat of a turn-based game, against the policy's likeliest moves. */
  readonly guest?: { readonly seat: number; move(copy: Env): Promise<number>; ready(): Promise<unknown> };
}

const LAST_FRAME_MILLISECONDS = 400;

/** Goes on until `signal` aborts, and then rejects. */
export async function runShow(
  env: EnvDefinition,
  spec: PolicySpec | undefined,
  audience: Audience,
  signal: AbortSignal,
): Promise<void> {
  const seed = Math.floor(Math.random() * 2 ** 53);
  return withArena(async (arena) => {
    let decision: Decision | undefined;
    const staged = stage(env, audience, () => decision);
    const vectorEnv = await openVectorEnv(staged, {
      count: 1,
      seed,
      actionRepeat: spec?.actionRepeat,
      stepTimeout: "none",
    });
    await thenClose(vectorEnv, async () => {
      const envContext = { env, arena, masked: vectorEnv.masked };
      const network = spec && networkPlayer(spec, envContext, audience.guest ? 0 : 1);
      const { act, rollout } = network ?? playerOf("random", envContext);
      const { observation, action } = rollout.layouts;
      let loaded: PolicyData | undefined;
      const player: Player = {
        rollout,
        act(columns, first, count, streams) {
          const latest = audience.policy();
          if (latest && latest !== loaded) network?.actor.load(latest);
          loaded = latest;
          act(columns, first, count, streams);
          decision = {
            observation: [...columns.observations.subarray(0, observation.size)],
            numbers: [...columns.actions.subarray(0, action.continuousSize)],
            probabilities: [...(network?.actor.categorical.probabilities.subarray(0, action.categoryCount) ?? [])],
          };
        },
      };
      const collector = new Collector(vectorEnv, { players: [player], seed, maxSteps: env.maxSteps });
      const yielder = new Yielder(signal);
      for (let episode = 0; ; episode++) {
        audience.onEpisode((await collector.collectEpisodes(episode, 1, yielder))[0]);
        const rest = new Promise((resolve) =>
          setTimeout(resolve, Math.max(LAST_FRAME_MILLISECONDS, 2000 / audience.pace())),
        );
        await yielder.waitFor(audience.guest?.ready() ?? rest);
      }
    });
  });
}

/** The same environment, whose every step waits for its time, or for the guest's move, and is then shown. */
function stage(env: EnvDefinition, audience: Audience, decision: () => Decision | undefined): EnvDefinition {
  const { guest } = audience;
  let due = 0;
  const nextBeat = async (): Promise<void> => {
    // It catches up by a frame or two, as a fast pace needs several steps in each.
    due = Math.max(due, performance.now() - 40) + 1000 / audience.pace();
    while (performance.now() < due) await new Promise(requestAnimationFrame);
  };
  return {
    ...env,
    async create(context) {
      const copy = (await env.create(context)) as Env & Partial<Pick<GameEnv, "currentPlayer">>;
      const shown = async <Result>(result: Result, latest?: Decision): Promise<Awaited<Result>> => {
        const settled = await result;
        audience.onFrame(copy, latest);
        return settled;
      };
      return {
        reset: () => shown(copy.reset()),
        async step(action: Parameters<Env["step"]>[0]) {
          if (guest && copy.currentPlayer?.() === guest.seat) {
            audience.onFrame(copy, decision());
            return shown(copy.step(await guest.move(copy)));
          }
          await nextBeat();
          // A guest must not see the other players' cards.
          return shown(copy.step(action), guest ? undefined : decision());
        },
        actionMask: copy.actionMask?.bind(copy),
        currentPlayer: copy.currentPlayer?.bind(copy),
        close: copy.close?.bind(copy),
      };
    },
  };
}
