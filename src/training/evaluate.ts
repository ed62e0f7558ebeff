import { isRecord, mustBe, UsageError } from "../base/errors.js";
import type { Options } from "../base/options.js";
import { Pacer } from "../base/pacer.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import { mean, standardError } from "../base/statistics.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { openCopies } from "../environment/hosts.js";
import { thenClose } from "../environment/local-copies.js";
import { openLearningArena } from "../kernels/backends.js";
import type { Policy } from "../policy/policy.js";
import { Collector, STEP_CAP } from "../rollout/collector.js";
import { Rollout } from "../rollout/rollout.js";
import { layOut } from "../spaces/layout.js";
import type { Space } from "../spaces/spaces.js";
import { flag, type Kind, whole } from "./option-kinds.js";
import { playerOf, type Rule } from "./players.js";
import { averageMetrics } from "./progress.js";
import { envsKind, parseOptions, parseValue, seedKind } from "./schema.js";

/** `actionRepeat` is the policy's own by default. */
type CopiesOptions = Pick<Options, "actionRepeat" | "workers" | "stepTimeout">;

export interface EvaluateRequest<O extends Space = Space, A extends Space = Space> extends CopiesOptions {
  /** A trained policy, a plain function from an observation to an action, or "random". */
  policy: Policy<NoInfer<O>, NoInfer<A>> | Rule<NoInfer<O>, NoInfer<A>> | "random";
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

export interface Evaluation {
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

const KEYS = [
  "policy",
  "env",
  "episodes",
  "seed",
  "greedy",
  "maxSteps",
  "envs",
  "actionRepeat",
  "workers",
  "stepTimeout",
  "signal",
];
const EPISODE_LIMIT = 1_000_000;

/**
 * Plays whole episodes with a policy, and reports their returns.
 * @example const { meanReturn } = await evaluate({ policy, env: cartpole(), episodes: 100, seed: 2 });
 */
export async function evaluate<O extends Space, A extends Space>(request: EvaluateRequest<O, A>): Promise<Evaluation> {
  if (!isRecord(request as unknown))
    throw new UsageError(mustBe("The argument of evaluate", request, "{ policy, env }"));
  refuseUnknownKeys(request, KEYS, "option");
  const read = <Value>(name: keyof EvaluateRequest, kind: Kind, otherwise: Value): Value =>
    request[name] === undefined ? otherwise : parseValue(name, kind, request[name]);
  const env = defineEnv(request.env) as EnvDefinition;
  const episodes = read("episodes", whole(1, EPISODE_LIMIT), 100);
  const seed = deriveSeed(read("seed", seedKind, 1), Purpose.evaluation);
  const temperature = read("greedy", flag, false) ? 0 : 1;
  const maxSteps = read("maxSteps", whole(1), env.maxSteps);
  const envs = Math.min(read("envs", envsKind, 16), episodes);
  // The portable kernels are the runtime's, so these are the very actions that a shipped policy takes.
  const arena = await openLearningArena("portable");
  const player = playerOf(request.policy, env, arena, temperature);
  const { actionRepeat = player.actionRepeat, workers, stepTimeout } = request;
  const copies = await openCopies(env, { count: envs, seed, ...parseOptions({ actionRepeat, workers, stepTimeout }) });
  return thenClose(copies, async () => {
    if (player.needsMask && !copies.masked) {
      throw new UsageError(
        `The policy was trained with action masks, but the environment "${env.name}" has no actionMask().`,
      );
    }
    const rollout = new Rollout(arena, layOut(env), copies.masked, envs);
    const collector = new Collector(copies, rollout, {
      decide: player.decide,
      seed,
      maxSteps,
      stepCap: STEP_CAP,
      record: false,
    });
    const finished = await collector.collectEpisodes(0, episodes, new Pacer(request.signal));
    const metrics = averageMetrics(await copies.takeMetrics());
    const returns = finished.map((episode) => episode.return);
    return {
      episodes,
      meanReturn: mean(returns),
      standardError: standardError(returns),
      meanLength: mean(finished.map((episode) => episode.length)),
      cutEpisodes: finished.filter((episode) => episode.cut).length,
      metrics,
      returns,
    };
  });
}
