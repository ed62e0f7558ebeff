import { isRecord, mustBe, PolicygradError, UsageError } from "../base/errors.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { thenClose } from "../base/resources.js";
import { mean, standardError } from "../base/statistics.js";
import { Yielder } from "../base/yielder.js";
import { checkDefinition, type EnvDefinition } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import { averageMetrics, VECTOR_ENV_DEFAULTS } from "../environment/vector-env.js";
import { withArena } from "../kernels/backends.js";
import { flag, whole } from "../options/option-types.js";
import type { Options } from "../options/options.js";
import { parseSettings } from "../options/schema.js";
import { envsType, optionEntries, seedType } from "../options/table.js";
import { Collector } from "../rollout/collector.js";
import type { Space } from "../spaces/spaces.js";
import { contested, type Outcomes, outcomesOf, rotateSeats } from "./match.js";
import { type PolicyLike, playerOf, requireOpponent, requirePolicyLike } from "./players.js";

/** `actionRepeat` is the policy's own by default. */
type VectorEnvOptions = Pick<Options, "actionRepeat" | "workers" | "stepTimeout" | "randomOpening">;

export interface EvaluateRequest<O extends Space = Space, A extends Space = Space> extends VectorEnvOptions {
  /** A trained policy, a plain function from an observation to an action, or "random". */
  policy: PolicyLike<NoInfer<O>, NoInfer<A>>;
  /** In a game, who takes the other seats while the policy has each in turn. By default the policy has them all. */
  opponent?: PolicyLike<NoInfer<O>, NoInfer<A>>;
  env: EnvDefinition<O, A>;
  /** Exactly this many are played: 100 by default. */
  episodes?: number;
  /** The episodes differ from those of training, also with the same seed. */
  seed?: number;
  /** Take the likeliest action, instead of sampling as in training. */
  greedy?: boolean;
  /** Cut episodes at this length, in place of the environment's `maxSteps`. If neither is given, at 10,000. */
  maxSteps?: number;
  /** Copies that play side by side: 16 by default. The result does not depend on it. */
  envs?: number;
  /** Aborting rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** Against an opponent, the returns are those of the policy's seat, and there are outcomes too. */
export interface Evaluation extends Partial<Outcomes> {
  episodes: number;
  /** Of the environment's own returns, undiscounted. */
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
  if (!isRecord(request as unknown))
    throw new UsageError(mustBe("The argument of evaluate", request, "{ policy, env }"));
  const { env: definition, policy, opponent, signal, ...given } = request as EvaluateRequest;
  if (given.maxSteps === Infinity) given.maxSteps = undefined;
  const env = checkDefinition(definition);
  requirePolicyLike("policy", policy, env);
  const { episodes, greedy, envs, maxSteps, randomOpening, ...settings } = parseSettings("option", given, {
    episodes: [whole(1, EPISODE_LIMIT), 100],
    seed: [seedType, 1],
    greedy: [flag, false],
    maxSteps: [whole(1), env.maxSteps ?? 0],
    envs: [envsType, 16],
    randomOpening: [optionEntries.randomOpening.type, 0],
    actionRepeat: [optionEntries.actionRepeat.type, (typeof policy === "object" ? policy : env).actionRepeat ?? 1],
    workers: [optionEntries.workers.type, VECTOR_ENV_DEFAULTS.workers],
    stepTimeout: [optionEntries.stepTimeout.type, VECTOR_ENV_DEFAULTS.stepTimeout],
  }) as Required<typeof given>;
  if (opponent !== undefined) requireOpponent(opponent, env, settings.actionRepeat);
  const seed = deriveSeed(settings.seed, Purpose.evaluation);
  // The portable kernels are the runtime's, so these are the very actions that a shipped policy takes.
  return withArena(async (arena) => {
    const vectorEnv = await openVectorEnv(env, { ...settings, count: Math.min(envs, episodes), seed });
    return thenClose(vectorEnv, async () => {
      const envContext = { env, arena, masked: vectorEnv.masked };
      const players = (opponent ? [policy, opponent] : [policy]).map((one) =>
        playerOf(one, envContext, greedy ? 0 : 1),
      );
      const cast = opponent && rotateSeats(env, 1);
      const collector = new Collector(vectorEnv, {
        players,
        cast,
        randomOpening,
        seed,
        maxSteps: maxSteps || undefined,
      });
      const played = await collector.collectEpisodes(0, episodes, new Yielder(signal));
      const finished = opponent ? contested(played) : played;
      if (finished.length === 0)
        throw new PolicygradError("In no game of the match did both sides have a character. Fill more slots.");
      const metrics = averageMetrics(await vectorEnv.takeMetrics());
      const returns = finished.map((episode) => episode.return);
      return {
        episodes: finished.length,
        meanReturn: mean(returns),
        standardError: standardError(returns),
        meanLength: mean(finished.map((episode) => episode.length)),
        cutEpisodes: finished.filter((episode) => episode.cut).length,
        ...(opponent && outcomesOf(finished)),
        metrics,
        returns,
      };
    });
  });
}
