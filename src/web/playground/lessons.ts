// Computes the numbers of the Lesson view, using the library itself.

import { createAgent } from "../../agent/agent.js";
import { thenClose } from "../../base/resources.js";
import { variance } from "../../base/statistics.js";
import { maze } from "../../catalog/maze.js";
import { ESTIMATORS, weightsOf } from "../../comparison/estimators.js";
import { rewardToGo } from "../../estimators/returns.js";
import type { Coefficients } from "../../options/options.js";
import { type PolicySolution, solvePolicy } from "../../tabular/bellman.js";
import { exactGradient } from "../../tabular/gradient.js";
import { defineMdp, type Mdp } from "../../tabular/mdp.js";
import { softmaxTable } from "../../tabular/policies.js";

const TABLE = { hidden: [], bias: false };

export interface MazeLesson {
  readonly mdp: Mdp;
  /** Each step, with the loss and −∇loss of the steps so far. */
  readonly steps: readonly {
    state: number;
    action: number;
    reward: number;
    return: number;
    loss: number;
    gradient: number[];
  }[];
  /** The uniform policy, and the one after a step of size 1 along the episode's gradient. */
  readonly before: PolicySolution;
  readonly after: PolicySolution;
}

/** Computes the loss and gradient of the episode 1 ↑ 3 ↓ 1 ← 1 → 2 ↑ 4. */
export async function computeMazeLesson(): Promise<MazeLesson> {
  const mdp = maze();
  const agent = await createAgent({ env: mdp, ...TABLE });
  return thenClose(agent, async () => {
    const episode = await agent.replay([0, 1, 2, 3, 0]);
    const returns = rewardToGo(episode.rewards, agent);
    const steps = episode.actions.map((action, step) => {
      const { loss, gradient } = agent.surrogate([episode], [returns.map((value, at) => (at <= step ? value : 0))]);
      const [state, reward] = [episode.observations[step], episode.rewards[step]];
      return { state, action, reward, return: returns[step], loss, gradient: [...gradient] };
    });
    const updated = softmaxTable(mdp, steps[steps.length - 1].gradient);
    return { mdp, steps, before: solvePolicy(mdp), after: solvePolicy(mdp, updated) };
  });
}

export const DAYS = 6;
export const BATCHES = 300;
/** The reward for each way to commute, in each weather. */
export const REWARDS = { sun: { cycle: 3, bus: 2 }, rain: { cycle: 1, bus: 2 } };

export interface Scatter {
  readonly name: string;
  /** Each batch's gradient estimate for two logits: cycling in the sun, and cycling in the rain. */
  readonly samples: readonly (readonly [number, number])[];
  readonly variance: number;
}

export async function studyEstimators(
  episodes: number,
  seed: number,
): Promise<{ truth: [number, number]; scatters: Scatter[] }> {
  const mdp = commute();
  const agent = await createAgent({ env: mdp, ...TABLE, seed });
  // θ has a row for each observation, and cycling is the first action.
  const cyclingGradient = (gradient: Float32Array): [number, number] => [gradient[0], gradient[2]];
  return thenClose(agent, async () => {
    const estimators = ["whole return", "reward-to-go", "mean baseline"].map((name) => ({
      name,
      samples: [] as [number, number][],
    }));
    for (let batch = 0; batch < BATCHES; batch++) {
      const sampled = await agent.sample(episodes);
      const trajectories = agent.trajectories(sampled);
      for (const { name, samples } of estimators) {
        const weights = weightsOf(ESTIMATORS[name], trajectories, { gamma: 1 } as Coefficients);
        samples.push(cyclingGradient(agent.surrogate(sampled, weights).gradient));
      }
    }
    const scatters = estimators.map(({ name, samples }) => ({
      name,
      samples,
      variance: variance(samples.map(([sun]) => sun)) + variance(samples.map(([, rain]) => rain)),
    }));
    return { truth: cyclingGradient(await exactGradient(mdp, agent)), scatters };
  });
}

/** An MDP of six days, each sunny or rainy with equal probability. The policy sees only the weather. */
function commute(): Mdp {
  const weathers = Object.keys(REWARDS) as (keyof typeof REWARDS)[];
  const states = Array.from({ length: DAYS + 1 }, (_, day) =>
    weathers.map((weather) => ({ day, weather, name: `${weather} ${day}` })),
  ).flat();
  return defineMdp({
    gamma: 1,
    states: states.map(({ name }) => name),
    start: { "sun 0": 0.5, "rain 0": 0.5 },
    observations: Object.fromEntries(states.map(({ name, weather }) => [name, weather])),
    transitions: states
      .filter(({ day }) => day < DAYS)
      .flatMap(({ day, weather, name }) =>
        Object.entries(REWARDS[weather]).flatMap(([action, reward]) =>
          weathers.map((next) => ({ state: name, action, next: `${next} ${day + 1}`, probability: 0.5, reward })),
        ),
      ),
  });
}
