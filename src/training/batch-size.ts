// The defaults that follow the size of a task: how a batch is cut, and how many steps a run takes.

import { algorithms } from "../algorithms/index.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { Occupancy } from "../evaluation/probes.js";
import type { Options, ResolvedOptions, Schedule } from "../options/options.js";

/** The algorithms' own defaults suit a batch of up to this many decisions. */
const LARGE_BATCH = 8192;
/** GAE needs steps to look ahead. A rollout is shorter than this only if the episodes are, or `steps` leaves no room. */
const LEAST_ROLLOUT_STEPS = 32;
const MOST_MINIBATCHES = 16;
const SMALL_BATCH = 2048;
const MOST_RATE_FACTOR = 4;
/** Each copy of a wide run gets to play at least this many episodes, up to this length. */
const LEAST_EPISODES_EACH = 3;
const LONGEST_EPISODE = 1000;

const USUAL_EPISODES = 16;
/** The mean baseline needs another episode to compare with. */
const LEAST_EPISODES = 2;
const LEAST_DECISIONS = 512;

/**
 * Where many copies or characters make a batch large, this shortens the rollouts, widens the minibatches and lengthens
 * the run, so that there are still enough updates to learn. It changes none of the options in `fixed`.
 */
export function fitToSize(options: ResolvedOptions, fixed: Options, env: EnvDefinition, crowd: Occupancy): Options {
  const { leastUpdates } = algorithms[options.algorithm];
  const { envs, rolloutSteps, episodesPerUpdate, minibatchSize } = options;
  const width = envs * crowd.characters;
  const fitted: Options = {};
  let batch: number;
  if (rolloutSteps) {
    if (width * rolloutSteps <= LARGE_BATCH) return {};
    const lookAhead = options.memory > 0 ? (options.memorySteps ?? 0) : LEAST_ROLLOUT_STEPS;
    const least = Math.min(lookAhead, env.maxSteps ?? Infinity);
    const affordable = Math.max(2, (fixed.steps ?? Infinity) / (leastUpdates * width));
    fitted.rolloutSteps = Math.ceil(Math.min(rolloutSteps, Math.max(least, LARGE_BATCH / width), affordable));
    batch = width * (fixed.rolloutSteps ?? fitted.rolloutSteps);
    const episodes = LEAST_EPISODES_EACH * width * Math.min(env.maxSteps ?? crowd.length, LONGEST_EPISODE);
    fitted.steps = Math.max(options.steps, leastUpdates * batch, episodes);
  } else {
    const episodes = typeof episodesPerUpdate === "number" ? episodesPerUpdate : LEAST_EPISODES;
    batch = episodes * crowd.characters * crowd.length;
    if (batch <= LARGE_BATCH) return {};
    fitted.steps = Math.max(options.steps, leastUpdates * batch);
  }
  fitted.steps = Math.ceil(fitted.steps);
  if (minibatchSize) fitted.minibatchSize = Math.max(minibatchSize, Math.ceil(batch / MOST_MINIBATCHES));
  // With one gradient step for each batch there are few of them, but each is far less noisy, and so can be longer.
  else if (options.optimizer === "adam")
    fitted.learningRate = scaled(options.learningRate, Math.min(Math.sqrt(batch / SMALL_BATCH), MOST_RATE_FACTOR));
  return Object.fromEntries(Object.entries(fitted).filter(([name]) => !(name in fixed)));
}

function scaled(schedule: Schedule, factor: number): Schedule {
  return typeof schedule === "number" ? factor * schedule : { from: factor * schedule.from, to: factor * schedule.to };
}

/**
 * How many whole episodes the next batch has, given the mean decisions in a trajectory and in an episode of the last.
 * "auto" is 16. It is more if they are so short that the gradient would be noisy, and fewer if they are so long that the
 * run would have few updates.
 */
export function episodesInBatch(options: ResolvedOptions, trajectorySize: number, episodeSize: number): number {
  if (typeof options.episodesPerUpdate === "number") return options.episodesPerUpdate;
  const wanted = Math.max(USUAL_EPISODES, Math.round(LEAST_DECISIONS / trajectorySize));
  const largest = Math.max(LARGE_BATCH, options.steps / algorithms[options.algorithm].leastUpdates);
  return Math.max(LEAST_EPISODES, Math.min(wanted, Math.floor(largest / episodeSize)));
}

/** A guess at the decisions in an episode, before any has been played. */
export function expectedEpisodeSize({ agents, maxSteps = LONGEST_EPISODE }: EnvDefinition): number {
  return agents ? agents * maxSteps : 1;
}
