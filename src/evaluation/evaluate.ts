import { PolicygradError } from "../base/errors.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { mean, standardError } from "../base/statistics.js";
import { Yielder } from "../base/yielder.js";
import { checkDefinition, type EnvDefinition } from "../environment/contract.js";
import { formFor } from "../environment/flat-forms.js";
import { averageMetrics } from "../environment/vector-env.js";
import { flag, whole } from "../options/option-types.js";
import type { Options } from "../options/options.js";
import { parseSettings, requireRecord } from "../options/parse.js";
import { COMMON_DEFAULTS, envsType, optionEntries, seedType } from "../options/table.js";
import type { Policy } from "../policy/policy.js";
import type { Space } from "../spaces/spaces.js";
import { type Outcomes, outcomesOf } from "./match.js";
import { playEpisodes, withEnvSession } from "./play-episodes.js";
import { type PolicyLike, playerOf, requireOpponent, requirePolicyLike } from "./players.js";

/** `actionRepeat` is the policy's own by default. */
export interface EvaluateRequest<O extends Space = Space, A extends Space = Space>
  extends Pick<Options, "actionRepeat" | "workers" | "stepTimeout" | "randomOpening"> {
  /** A trained policy, a plain function from an observation to an action, or "random". */
  policy: PolicyLike<NoInfer<O>, NoInfer<A>>;
  /** In a game, this takes the other seats while the policy rotates through them. By default the policy has all. */
  opponent?: PolicyLike<NoInfer<O>, NoInfer<A>>;
  env: EnvDefinition<O, A>;
  /** The exact number of episodes to play: 100 by default. */
  episodes?: number;
  /** The episodes differ from those of training, also with the same seed. */
  seed?: number;
  /** Take the likeliest action, instead of sampling as in training. */
  greedy?: boolean;
  /** Cut episodes at this length, in place of the environment's `maxSteps`. If neither is given, at 10,000. */
  maxSteps?: number;
  /** How many copies play side by side: 16 by default. The result does not depend on it. */
  envs?: number;
  /** Aborting rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** Against an opponent, the returns are those of the policy's seat, and there are outcomes too. */
export interface Evaluation extends Partial<Outcomes> {
  episodes: number;
  /** The mean undiscounted sum of the environment's own rewards. */
  meanReturn: number;
  standardError: number;
  meanLength: number;
  /** How many episodes were cut at 10,000 steps because nothing else limits them. */
  cutEpisodes: number;
  /** The mean of each of the environment's own metrics, over the steps that gave it. */
  metrics: Record<string, number>;
  /** Each episode's return. */
  returns: number[];
}

const EPISODE_LIMIT = 1_000_000;

/**
 * Plays whole episodes with a policy, and reports their returns.
 * @example const { meanReturn } = await evaluate({ policy, env: cartpole(), episodes: 100, seed: 2 });
 */
export async function evaluate<O extends Space, A extends Space>(request: EvaluateRequest<O, A>): Promise<Evaluation> {
  requireRecord("The argument of evaluate", request, "{ policy, env }");
  const { env: definition, policy, opponent, signal, ...given } = request as EvaluateRequest;
  if (given.maxSteps === Infinity) given.maxSteps = undefined;
  const env = await formFor(checkDefinition(definition), (policy as Policy | undefined)?.spec);
  requirePolicyLike("policy", policy, env);
  const { episodes, greedy, envs, maxSteps, randomOpening, ...settings } = parseSettings<typeof given>(
    "option",
    given,
    {
      episodes: [whole(1, EPISODE_LIMIT), 100],
      seed: [seedType, 1],
      greedy: [flag, false],
      maxSteps: [whole(1), env.maxSteps],
      envs: [envsType, 16],
      randomOpening: [optionEntries.randomOpening.type, 0],
      actionRepeat: [optionEntries.actionRepeat.type, (typeof policy === "object" ? policy : env).actionRepeat ?? 1],
      workers: [optionEntries.workers.type, COMMON_DEFAULTS.workers],
      stepTimeout: [optionEntries.stepTimeout.type, COMMON_DEFAULTS.stepTimeout],
    },
  ) as Required<typeof given>;
  if (opponent !== undefined) requireOpponent(opponent, env, settings.actionRepeat);
  const seed = deriveSeed(settings.seed, Purpose.evaluation);
  // A session uses the same portable kernels as the runtime, so a shipped policy takes exactly these actions.
  return withEnvSession(env, { ...settings, count: Math.min(envs, episodes), seed }, async (session) => {
    const temperature = greedy ? 0 : 1;
    const { episodes: finished, metrics } = await playEpisodes(session, {
      player: playerOf(policy, session, temperature),
      opponents: opponent && [playerOf(opponent, session, temperature)],
      count: episodes,
      seed,
      maxSteps,
      randomOpening,
      yielder: new Yielder(signal),
    });
    if (finished.length === 0)
      throw new PolicygradError("In no game of the match did both sides have a character. Fill more slots.");
    const returns = finished.map((episode) => episode.return);
    return {
      episodes: finished.length,
      meanReturn: mean(returns),
      standardError: standardError(returns),
      meanLength: mean(finished.map((episode) => episode.length)),
      cutEpisodes: finished.filter((episode) => episode.cut).length,
      ...(opponent && outcomesOf(finished)),
      metrics: averageMetrics(metrics),
      returns,
    };
  });
}
