// A trainer to a checkpoint, and back.
import { damaged, UsageError } from "../base/errors.js";
import { loadParts, type Stateful, saveParts } from "../base/stateful.js";
import { parameterCount } from "../network/parameters.js";
import { requireSameSpaces } from "../spaces/describe.js";
import type { Checkpoint } from "./checkpoint.js";
import { withGracePeriod } from "./grace-period.js";
import type { Trainer } from "./trainer.js";

/** The keys are the names under which a checkpoint stores each part. */
function partsOf({ learner, sampler, progress }: Trainer, bestPolicy?: Stateful): Record<string, Stateful | undefined> {
  return { ...learner.state, league: sampler.league, batches: sampler, progress, selection: bestPolicy };
}

/** Call between updates. `bestPolicy` is the tracker of the best policy, if the run has one. */
export async function captureTrainer(trainer: Trainer, bestPolicy?: Stateful): Promise<Checkpoint> {
  const { learner, sampler, options, device } = trainer;
  const arrays = saveParts(partsOf(trainer, bestPolicy));
  return {
    policy: learner.savePolicy(),
    options,
    backend: device.backend,
    arrays,
    inFlight: await sampler.inFlight(),
  };
}

/** Returns how many of the episodes in flight could not be replayed, and so start afresh. */
export async function restoreTrainer(
  trainer: Trainer,
  { policy, arrays, inFlight }: Checkpoint,
  bestPolicy?: Stateful,
  signal?: AbortSignal,
): Promise<number> {
  const { env, learner } = trainer;
  const { collector, vectorEnv } = trainer.sampler;
  requireSameSpaces(policy.spec, env);
  if (policy.spec.masked !== vectorEnv.masked) {
    throw new UsageError(
      `The run was trained ${vectorEnv.masked ? "without" : "with"} action masks, and the environment "${env.name}" no longer is so.`,
    );
  }
  const fits = parameterCount(learner.actor.network.parameters) === policy.parameters.length;
  if (!fits || learner.loadPolicy(policy) !== (learner.critic !== undefined))
    throw damaged("its network is not this run's");
  loadParts(partsOf(trainer, bestPolicy), arrays);
  const episodes = env.live ? inFlight.map((episode) => ({ ...episode, actions: undefined })) : inFlight;
  let restarted = 0;
  trainer.betweenUpdates = false;
  await withGracePeriod(signal, async (yielder) => {
    restarted = await collector.resume(episodes, yielder);
    trainer.betweenUpdates = true;
  });
  return restarted;
}
