// The defaults that depend on the size of a task: the size of a batch, and the number of steps in a run.

import { algorithms } from "../algorithms/index.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { Occupancy } from "../evaluation/probes.js";
import type { Options, ResolvedOptions, Schedule } from "../options/options.js";

/** The algorithms' own defaults suit a batch of up to this many decisions. */
const LARGE_BATCH = 8192;
/** GAE needs steps to look ahead. A rollout is shorter only if episodes are shorter, or if `steps` is too low. */
const MIN_ROLLOUT_STEPS = 32;
const MAX_MINIBATCHES = 16;
const SMALL_BATCH = 2048;
const MAX_RATE_FACTOR = 4;
/** With large batches, a run is long enough for each copy to play this many episodes of up to `MAX_EPISODE_LENGTH`. */
const MIN_EPISODES_EACH = 3;
const MAX_EPISODE_LENGTH = 1000;

const DEFAULT_EPISODES = 16;
/** The mean baseline needs another episode to compare with. */
const MIN_EPISODES = 2;
const MIN_DECISIONS = 512;

/**
 * Where many copies or characters make a batch large, this shortens the rollouts, widens the minibatches and lengthens
 * the run, so that there are still enough updates to learn. It changes none of the options in `fixed`.
 */
export function scaleToBatchSize(
  options: ResolvedOptions,
  fixed: Options,
  env: EnvDefinition,
  occupancy: Occupancy,
): Options {
  const { minUpdates } = algorithms[options.algorithm];
  const { envs, rolloutSteps, episodesPerUpdate, minibatchSize } = options;
  // The number of decisions in one step of all the copies.
  const perStep = envs * occupancy.characters;
  const fitted: Options = {};
  let batch: number;
  if (rolloutSteps) {
    if (perStep * rolloutSteps <= LARGE_BATCH) return {};
    const lookAhead = options.memory > 0 ? (options.memorySteps ?? 0) : MIN_ROLLOUT_STEPS;
    const least = Math.min(lookAhead, env.maxSteps ?? Infinity);
    const affordable = Math.max(2, (fixed.steps ?? Infinity) / (minUpdates * perStep));
    fitted.rolloutSteps = Math.ceil(Math.min(rolloutSteps, Math.max(least, LARGE_BATCH / perStep), affordable));
    batch = perStep * (fixed.rolloutSteps ?? fitted.rolloutSteps);
    const episodes = MIN_EPISODES_EACH * perStep * Math.min(env.maxSteps ?? occupancy.length, MAX_EPISODE_LENGTH);
    fitted.steps = Math.max(options.steps, minUpdates * batch, episodes);
  } else {
    const episodes = typeof episodesPerUpdate === "number" ? episodesPerUpdate : MIN_EPISODES;
    batch = episodes * occupancy.characters * occupancy.length;
    if (batch <= LARGE_BATCH) return {};
    fitted.steps = Math.max(options.steps, minUpdates * batch);
  }
  fitted.steps = Math.ceil(fitted.steps);
  if (minibatchSize) fitted.minibatchSize = Math.max(minibatchSize, Math.ceil(batch / MAX_MINIBATCHES));
  // One gradient step per batch makes few steps, but each is far less noisy, so the learning rate can rise.
  else if (options.optimizer === "adam")
    fitted.learningRate = scaled(options.learningRate, Math.min(Math.sqrt(batch / SMALL_BATCH), MAX_RATE_FACTOR));
  return Object.fromEntries(Object.entries(fitted).filter(([name]) => !(name in fixed)));
}

function scaled(schedule: Schedule, factor: number): Schedule {
  return typeof schedule === "number" ? factor * schedule : { from: factor * schedule.from, to: factor * schedule.to };
}

/**
 * Returns the number of episodes for the next batch. The two sizes are the last batch's mean number of decisions in one
 * seat's trajectory and in a whole episode. "auto" gives 16 episodes: more if they are so short that the gradient would
 * be noisy, and fewer if they are so long that the run would have few updates.
 */
export function episodesInBatch(options: ResolvedOptions, trajectorySize: number, episodeSize: number): number {
  if (typeof options.episodesPerUpdate === "number") return options.episodesPerUpdate;
  const wanted = Math.max(DEFAULT_EPISODES, Math.round(MIN_DECISIONS / trajectorySize));
  const largest = Math.max(LARGE_BATCH, options.steps / algorithms[options.algorithm].minUpdates);
  return Math.max(MIN_EPISODES, Math.min(wanted, Math.floor(largest / episodeSize)));
}

/** Estimates the number of decisions in an episode, before any has been played. */
export function expectedEpisodeSize({ agents, maxSteps = MAX_EPISODE_LENGTH }: EnvDefinition): number {
  return agents ? agents * maxSteps : 1;
}
