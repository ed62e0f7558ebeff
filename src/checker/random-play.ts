// Random play, watched at every call, for the checker to draw its findings from.

import { thenClose } from "../base/resources.js";
import { Yielder } from "../base/yielder.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import { AgentStatus, Command, type VectorEnv } from "../environment/vector-env.js";
import { playerOf } from "../evaluation/players.js";
import { withArena } from "../kernels/backends.js";
import { Collector } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { ZeroSumDetector } from "../selfplay/zero-sum-detector.js";
import { layOut } from "../spaces/layout.js";

/** How many numbers of an episode's start are kept, to tell whether it repeats. */
const TRACE_LENGTH = 100_000;
const TRACED_EPISODES = 8;

export class RandomPlay {
  readonly episodes: FinishedEpisode[] = [];
  /** For the first few episodes, each reward, ending and observation. */
  readonly traces = new Map<number, number[]>();
  /** The extremes of each number of the observation, and of the reward. */
  readonly least: Float64Array;
  readonly most: Float64Array;
  readonly rewards = { least: Infinity, most: -Infinity };
  /** The seats that have had a decision to take. */
  readonly acted = new Set<number>();
  steps = 0;
  /** Spent inside the environment. */
  seconds = 0;

  constructor(private readonly env: EnvDefinition) {
    const { size } = layOut(env).observation;
    this.least = new Float64Array(size).fill(Infinity);
    this.most = new Float64Array(size).fill(-Infinity);
  }

  /** Plays episodes from number `first` on, `count` at a time, until there have been enough or the seconds are up. */
  async play({ count = 1, first = 0, episodes = 1, seconds = 1, seed = 1 }): Promise<this> {
    const { env } = this;
    return withArena(async (arena) => {
      const vectorEnv = await openVectorEnv(env, { count, seed });
      const timeUp = new Error("The time is up");
      const deadline = performance.now() + 1000 * seconds;
      let episode = first;
      const watched: VectorEnv = Object.assign(Object.create(vectorEnv), {
        advance: async () => {
          const started = performance.now();
          if (started > deadline && this.steps > 1) throw timeUp;
          await vectorEnv.advance();
          this.seconds += (performance.now() - started) / 1000;
          this.note(vectorEnv, episode);
        },
      });
      const players = [playerOf("random", { env, arena, masked: vectorEnv.masked })];
      const collector = new Collector(watched, { players, seed, maxSteps: env.maxSteps });
      const yielder = new Yielder();
      return thenClose(vectorEnv, async () => {
        try {
          for (; episode < first + episodes; episode += count)
            this.episodes.push(...(await collector.collectEpisodes(episode, count, yielder)));
        } catch (error) {
          if (error !== timeUp) throw error;
        }
        return this;
      });
    });
  }

  /** Whether an episode that both played went differently, as far as both got. */
  differsFrom(other: RandomPlay): boolean {
    return [...this.traces].some(([episode, trace]) => {
      const again = other.traces.get(episode) ?? [];
      return trace.some((value, index) => index < again.length && value !== again[index]);
    });
  }

  /** Only the first copy is watched. */
  private note({ buffers }: VectorEnv, episode: number): void {
    const { least, most, rewards, traces } = this;
    if (buffers.commands[0] === Command.idle) return;
    const stepped = buffers.commands[0] === Command.step;
    if (stepped) this.steps++;
    else if (episode < TRACED_EPISODES) traces.set(episode, []);
    const trace = traces.get(episode);
    const traced = trace && trace.length <= TRACE_LENGTH ? trace : undefined;
    for (let seat = 0; seat < buffers.seats; seat++) {
      const reward = buffers.rewards[seat];
      traced?.push(reward, buffers.endings[0], buffers.status[seat]);
      if (stepped)
        Object.assign(rewards, { least: Math.min(rewards.least, reward), most: Math.max(rewards.most, reward) });
      if (buffers.status[seat] !== AgentStatus.due) continue;
      this.acted.add(seat);
      buffers.observations.subarray(seat * least.length, (seat + 1) * least.length).forEach((value, index) => {
        least[index] = Math.min(least[index], value);
        most[index] = Math.max(most[index], value);
        traced?.push(value);
      });
    }
  }
}

/** By the definition's word, or else by a hundred episodes of random play. */
export async function isCompetitive(env: EnvDefinition): Promise<boolean> {
  if (env.competitive !== undefined || seatsOf(env) === 1) return env.competitive === true;
  const { episodes } = await new RandomPlay(env).play({ episodes: 100, seconds: Infinity });
  return new ZeroSumDetector(env).observe(episodes) === true;
}
