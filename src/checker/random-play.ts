// Plays an environment at random, and records the result of every call for the checker to analyse.

import { Yielder } from "../base/yielder.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import { AgentStatus, Command, type VectorEnv } from "../environment/vector-env.js";
import { playEpisodes, withEnvSession } from "../evaluation/play-episodes.js";
import { playerOf } from "../evaluation/players.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { summaryOf } from "../rollout/observation-summary.js";
import { ZeroSumDetector } from "../selfplay/zero-sum-detector.js";
import { type Layout, layOut } from "../spaces/layout.js";

/** How many numbers are kept from the start of an episode, to compare with a replay. */
const TRACE_LENGTH = 100_000;
const TRACED_EPISODES = 8;
/** How many numbers are kept of the first observations. */
const SAMPLED_NUMBERS = 200_000;

export class RandomPlay {
  readonly episodes: FinishedEpisode[] = [];
  /** The rewards, endings and observations of each of the first few episodes, by episode number. */
  readonly traces = new Map<number, number[]>();
  /** The minimum and maximum of each entry of the observation's summary, and of the reward. */
  readonly min: Float64Array;
  readonly max: Float64Array;
  /** The summaries of the first observations. */
  readonly samples: Float64Array[] = [];
  readonly rewards = { min: Infinity, max: -Infinity };
  /** The seats that have had to act at least once. */
  readonly acted = new Set<number>();
  steps = 0;
  /** The time spent inside the environment. */
  seconds = 0;
  private readonly layout: Layout;

  constructor(private readonly env: EnvDefinition) {
    this.layout = layOut(env).observation;
    const size = this.layout.size + Number(this.layout.frameSize > 0);
    this.min = new Float64Array(size).fill(Infinity);
    this.max = new Float64Array(size).fill(-Infinity);
  }

  /** Plays episodes from number `first` on, `count` at a time, until `episodes` have ended or `seconds` have passed. */
  async play({ count = 1, first = 0, episodes = 1, seconds = 1, seed = 1 }): Promise<this> {
    return withEnvSession(this.env, { count, seed }, async (session) => {
      const { vectorEnv } = session;
      const timeUp = new Error("The time is up");
      const deadline = performance.now() + 1000 * seconds;
      let episode = first;
      const monitored: VectorEnv = Object.assign(Object.create(vectorEnv), {
        advance: async () => {
          const started = performance.now();
          if (started > deadline && this.steps > 1) throw timeUp;
          await vectorEnv.advance();
          this.seconds += (performance.now() - started) / 1000;
          this.record(vectorEnv, episode);
        },
      });
      const settings = { player: playerOf("random", session), count, seed, yielder: new Yielder() };
      try {
        for (; episode < first + episodes; episode += count) {
          const played = await playEpisodes({ ...session, vectorEnv: monitored }, { ...settings, first: episode });
          this.episodes.push(...played.episodes);
        }
      } catch (error) {
        if (error !== timeUp) throw error;
      }
      return this;
    });
  }

  /** Whether any episode has a different trace in `other`. Traces are compared up to the end of the shorter one. */
  differsFrom(other: RandomPlay): boolean {
    return [...this.traces].some(([episode, trace]) => {
      const again = other.traces.get(episode) ?? [];
      return trace.some((value, index) => index < again.length && value !== again[index]);
    });
  }

  /** Records the result of the latest reset or step, for the first copy only. */
  private record({ buffers }: VectorEnv, episode: number): void {
    const { min, max, rewards, traces } = this;
    if (buffers.commands[0] === Command.idle) return;
    const stepped = buffers.commands[0] === Command.step;
    if (stepped) this.steps++;
    else if (episode < TRACED_EPISODES) traces.set(episode, []);
    const trace = traces.get(episode);
    const traced = trace && trace.length <= TRACE_LENGTH ? trace : undefined;
    for (let seat = 0; seat < buffers.seats; seat++) {
      const reward = buffers.rewards[seat];
      traced?.push(reward, buffers.endings[0], buffers.status[seat]);
      if (stepped) Object.assign(rewards, { min: Math.min(rewards.min, reward), max: Math.max(rewards.max, reward) });
      if (buffers.status[seat] !== AgentStatus.acting) continue;
      this.acted.add(seat);
      const summary = summaryOf(this.layout, buffers, seat);
      if (this.samples.length * summary.length < SAMPLED_NUMBERS) this.samples.push(summary.slice());
      summary.forEach((value, index) => {
        min[index] = Math.min(min[index], value);
        max[index] = Math.max(max[index], value);
        traced?.push(value);
      });
    }
  }
}

/** Uses the definition's `competitive` field if it is set, and otherwise decides from 100 episodes of random play. */
export async function isCompetitive(env: EnvDefinition): Promise<boolean> {
  if (env.competitive !== undefined || seatsOf(env) === 1) return env.competitive === true;
  const { episodes } = await new RandomPlay(env).play({ episodes: 100, seconds: Infinity });
  return new ZeroSumDetector(env).observe(episodes) === true;
}
