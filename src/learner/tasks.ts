// The learner's work, as tasks for a thread pool. There is a task for each network, or for each shard of each network.
import type { Backward } from "../network/backward.js";
import type { Thread } from "../parallel/thread-pool.js";
import { batchBetween, type Minibatch, sequenceStart } from "../rollout/minibatches.js";
import type { Critic } from "./critic.js";
import { actorLossGradient, criticLossGradient, type MeanLoss } from "./loss.js";
import { LOSS_STATS, type Model, type NetworkName, type NetworkState } from "./model.js";
import { optimizerStep } from "./optimizer.js";
import { Workspace } from "./workspace.js";

interface PerNetwork {
  readonly model: Model;
  readonly networks: readonly NetworkName[];
}

interface PerShard extends PerNetwork, Minibatch {
  readonly shards: number;
}

/** There is a task for each shard of each network. If the networks share features, a shard's task runs them both. */
export function taskCount({ sharesFeatures }: Model, networks: readonly NetworkName[], shards: number): number {
  return sharesFeatures ? shards : networks.length * shards;
}

/** The actor turns its noise into actions, and the critic predicts values. `first` and `count` are a range of rows. */
export function forward(args: PerShard, index: number, thread: Thread): void {
  const { actor, critic } = Workspace.of(args.model, thread);
  const { networks, first, end } = shardOf(args, index);
  if (networks.includes("actor")) actor.sampleActions(args.columns, first, end - first, 1);
  if (networks.includes("critic")) critic?.predict(args.columns, first, end - first);
}

/** Adds to a shard's gradient and loss statistics. With `clear`, they start from 0. */
export function accumulateGradient(
  args: PerShard & MeanLoss & { clear: boolean },
  index: number,
  thread: Thread,
): void {
  const { model, columns } = args;
  const workspace = Workspace.of(model, thread);
  const range = shardOf(args, index);
  const parts = range.networks.map((network) => {
    const { gradient, stats } = (model[network] as NetworkState).shards[range.shard];
    if (args.clear) {
      thread.arena.kernels.clear(gradient.byteOffset, gradient.length);
      stats.fill(0);
    }
    return { network, gradient, stats, backward: workspace.backward[network] as Backward };
  });
  const end = sequenceStart(columns, range.end);
  for (let first = sequenceStart(columns, range.first); first < end;) {
    const next = sequenceStart(columns, Math.min(first + parts[0].backward.network.capacity, end));
    const batch = batchBetween(columns, first, next, workspace.rows);
    for (const { network, gradient, stats, backward } of parts) {
      const sums =
        network === "actor"
          ? actorLossGradient(workspace, batch, args, backward.outputGradient, gradient)
          : criticLossGradient(workspace.critic as Critic, batch, args, backward.outputGradient);
      for (let stat = 0; stat < stats.length; stat++) stats[stat] += sums[LOSS_STATS[stat]] ?? 0;
    }
    // The critic goes first, since the actor's pass takes the critic's gradient on through the features that they share.
    for (let part = parts.length - 1; part >= 0; part--) parts[part].backward.run(batch, parts[part].gradient);
    first = next;
  }
}

/** Adds up the shards' gradients in a fixed order, whichever threads computed them, and measures the sum. */
export function reduceGradient(
  args: PerNetwork & { shards: number },
  index: number,
  { arena: { kernels } }: Thread,
): void {
  const { gradient, shards, squaredNorm } = args.model[args.networks[index]] as NetworkState;
  for (let shard = 1; shard < args.shards; shard++)
    kernels.axpy(gradient.byteOffset, shards[shard].gradient.byteOffset, gradient.length, 1);
  squaredNorm[0] = kernels.sumOfSquares(gradient.byteOffset, gradient.length);
}

/** Takes one step of the optimiser along `scale` times the gradient. The actor's rate is multiplied by `actorWarmUp`. */
export function applyGradient(
  {
    model,
    networks,
    learningRate,
    actorWarmUp,
    scale,
  }: PerNetwork & Record<"learningRate" | "actorWarmUp" | "scale", number>,
  index: number,
  thread: Thread,
): void {
  const network = networks[index];
  const rate = network === "actor" ? learningRate * actorWarmUp : learningRate;
  optimizerStep(thread.arena.kernels, model[network] as NetworkState, rate, scale);
  Workspace.of(model, thread).weightsChanged(network);
}

/** The tasks go by network, and within a network by shard. */
function shardOf(
  { model, networks, shards, first, count }: PerShard,
  index: number,
): { networks: readonly NetworkName[]; shard: number; first: number; end: number } {
  const shard = index % shards;
  return {
    networks: model.sharesFeatures ? networks : [networks[Math.floor(index / shards)]],
    shard,
    first: first + Math.floor((shard * count) / shards),
    end: first + Math.floor(((shard + 1) * count) / shards),
  };
}
