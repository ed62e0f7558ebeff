import type { LearningArena } from "../kernels/learning-arena.js";
import { Backward } from "../network/backward.js";
import type { Thread } from "../parallel/thread-pool.js";
import { Actor } from "../policy/actor.js";
import { layOut } from "../spaces/layout.js";
import { Critic } from "./critic.js";
import type { Model, NetworkName } from "./model.js";

/** How many rows pass through a network at once: few enough to stay in the cache. */
export const BATCH_ROWS = 128;

/** With an encoder, each sample takes more of the cache. A large screen has more than `LARGE_FRAMES` bytes. */
const [ENCODER_ROWS, LARGE_SCREEN_ROWS] = [32, 8];
const LARGE_FRAMES = 50_000;

/** With memory, a batch holds whole sequences, and enough of them to make each time step's matrix product efficient. */
export function batchRows({ spec, options: { memorySteps, frames = 0 } }: Pick<Model, "spec" | "options">): number {
  const { structured, frameSize } = layOut(spec).observation;
  const rows =
    structured.length === 0 ? BATCH_ROWS : frames * frameSize > LARGE_FRAMES ? LARGE_SCREEN_ROWS : ENCODER_ROWS;
  return memorySteps ? Math.max(4 * rows, memorySteps) : rows;
}

const workspaces = new WeakMap<Model, Workspace>();

/** One thread's networks and scratch memory, on the weights that all threads share. */
export class Workspace {
  readonly actor: Actor;
  readonly critic: Critic | undefined;
  readonly backward: Partial<Record<NetworkName, Backward>> = {};
  /** Scratch arrays with an entry for each sample of a batch. */
  readonly rows: Int32Array;
  readonly ratios: Float32Array;
  readonly sampleWeights: Float32Array;

  constructor(
    readonly arena: LearningArena,
    readonly model: Model,
  ) {
    const { spec, normalization, actor, critic } = model;
    const rows = batchRows(model);
    this.actor = new Actor(arena, spec, rows, { weights: actor.weights, normalization });
    this.backward.actor = new Backward(arena, this.actor.network, actor.transposes);
    if (critic) {
      this.critic = new Critic(arena, this.actor, critic.bias, rows, critic);
      this.backward.critic = new Backward(arena, this.critic.network, critic.transposes, this.backward.actor);
    }
    this.rows = arena.allocate(Int32Array, rows);
    this.ratios = arena.allocate(Float32Array, rows);
    this.sampleWeights = arena.allocate(Float32Array, rows);
  }

  /** The workspace of the first thread, which also allocates the model's transposes. Other threads make theirs in `of`. */
  static open(arena: LearningArena, model: Model): Workspace {
    const workspace = new Workspace(arena, model);
    workspaces.set(model, workspace);
    return workspace;
  }

  static of(model: Model, { arena, index }: Thread): Workspace {
    return workspaces.get(model) ?? Workspace.open(arena.at(model.workspaceAddresses[index - 1]), model);
  }

  /** Call after a network's weights have been written to. */
  weightsChanged(network: NetworkName): void {
    if (network === "actor") this.actor.gaussian.clampLogStd();
    this.backward[network]?.updateTransposes();
  }
}
