import { mustBe, UsageError } from "../base/errors.js";
import { deriveSeed, Purpose, RandomGenerator } from "../base/random.js";
import { actingArena } from "../kernels/acting.js";
import { type Arena, measure } from "../kernels/arena.js";
import { addEncoderKernels } from "../network/optional-layers.js";
import type { Action, Categories, Mask, Observation, Space, Unchecked } from "../spaces/spaces.js";
import {
  flattenMask,
  NO_MASK,
  newestFrame,
  unflatten,
  unflattenCategories,
  writeObservation,
} from "../spaces/values.js";
import { InferenceActor } from "./actor.js";
import { allocatePolicyColumns, type PolicyColumns } from "./columns.js";
import { readPolicy, writePolicy } from "./file.js";
import { FrameStack } from "./frame-stack.js";
import type { PolicyData, PolicySpec } from "./spec.js";

export interface ActOptions {
  /** Take the likeliest action, instead of sampling as in training. */
  greedy?: boolean;
  /** Above 1 plays more randomly, and below 1 more greedily; 0 is greedy. */
  temperature?: number;
  /** The legal choices. Required if the policy was trained with masks. */
  mask?: Mask;
}

/** A policy's place in the arena that all policies act in: its network, and one row for a decision, with and without a mask. */
interface Workspace {
  readonly arena: Arena;
  readonly actor: InferenceActor;
  readonly masked: PolicyColumns;
  readonly unmasked: PolicyColumns;
}

/** A trained policy, ready to act. */
export class Policy<O extends Space = Unchecked, A extends Space = Unchecked> {
  private readonly streams: [RandomGenerator];
  private readonly hiddenState: Float32Array;
  private frameStack: FrameStack | undefined;

  private constructor(
    private readonly data: PolicyData,
    /** A policy shares its workspace with those that `spawn` makes of it. */
    private readonly shared: { workspace?: Workspace },
    seed = Math.floor(Math.random() * 2 ** 53),
  ) {
    if (!Number.isSafeInteger(seed)) throw new UsageError(mustBe("seed", seed, "a whole number"));
    this.streams = [new RandomGenerator(deriveSeed(seed, Purpose.actions))];
    this.hiddenState = new Float32Array(data.spec.memory ?? 0);
  }

  /** @internal */
  static from<O extends Space = Unchecked, A extends Space = Unchecked>(data: PolicyData): Policy<O, A> {
    return new Policy(data, {});
  }

  /** The spaces, the network's shape, and what the policy was trained on. */
  get spec(): PolicySpec {
    return this.data.spec;
  }

  /** For how many frames each action was held in training. A game calls `act` once in that many. */
  get actionRepeat(): number {
    return this.spec.actionRepeat;
  }

  /** A copy of θ: each layer's weights, a row for each input, then its bias; and last, log σ. */
  get parameters(): Float32Array {
    return this.data.parameters.slice();
  }

  /** Chooses an action, and remembers the observation if it has memory. Throws on an observation of the wrong shape or with a NaN. */
  act(observation: Observation<O>, options?: ActOptions): Action<A> {
    return unflatten(
      this.workspace.actor.layouts.action,
      this.choose(observation, options, this.streams),
      0,
    ) as Action<A>;
  }

  /** The chance of each choice of a discrete action. It leaves the memory and the random stream as they were. */
  probabilities(observation: Observation<O>, options?: Omit<ActOptions, "greedy">): Categories<A> {
    const { actor, masked } = this.workspace;
    const { categorical, layouts } = actor;
    if (layouts.action.categoryCount === 0)
      throw new UsageError("Only discrete actions have probabilities, and these are continuous.");
    if (options?.temperature === 0) throw new UsageError(mustBe("temperature", 0, "above 0 to give probabilities"));
    this.choose(observation, options);
    return unflattenCategories(layouts.action, categorical.probabilities, 0, masked.observations) as Categories<A>;
  }

  /** Another player with the same weights and its own memory and random stream. It costs almost nothing. */
  spawn({ seed }: { seed?: number } = {}): Policy<O, A> {
    return new Policy(this.data, this.shared, seed);
  }

  /** Call when an episode starts. It clears the policy's memory of the last one: its hidden state, and its earlier frames. */
  reset(): void {
    this.hiddenState.fill(0);
    this.frameStack?.clear();
  }

  /** The policy as a safetensors file. With `critic: false` it is half the size: only fine-tuning uses the critic. */
  toBytes({ critic = true } = {}): Uint8Array<ArrayBuffer> {
    return writePolicy(critic ? this.data : { ...this.data, critic: undefined });
  }

  /** @internal The policy's own arrays, which must not be changed. */
  toData(): PolicyData {
    return this.data;
  }

  /** The workspace is made on first use, and again after the arena has been cleared to make room for other policies. */
  private get workspace(): Workspace {
    const { shared } = this;
    if (shared.workspace?.arena !== actingArena()) shared.workspace = openWorkspace(this.data);
    return shared.workspace;
  }

  private choose(observation: unknown, options: ActOptions | undefined, streams?: RandomGenerator[]): Float64Array {
    const { actor, masked, unmasked } = this.workspace;
    for (const key in options) {
      if (key !== "mask" && key !== "greedy" && key !== "temperature")
        throw new UsageError(`Unknown option "${key}". Use: greedy, temperature, mask.`);
    }
    const mask = options?.mask;
    const temperature = options?.greedy ? 0 : (options?.temperature ?? 1);
    if (!(Number.isFinite(temperature) && temperature >= 0)) {
      throw new UsageError(mustBe("temperature", temperature, "a finite number of at least 0"));
    }
    const { layouts, spec } = actor;
    const columns = mask === undefined && !layouts.action.pointsToList ? unmasked : masked;
    writeObservation(layouts.observation, observation, columns, 0, "observation");
    if (mask === undefined && spec.masked)
      throw new UsageError("This policy was trained with action masks: pass { mask }.");
    if (columns.masks)
      flattenMask(layouts.action, mask === undefined ? NO_MASK : mask, columns.masks, 0, "mask", columns.observations);
    const frame = newestFrame(layouts.observation, columns, 0);
    if (frame) {
      this.frameStack ??= new FrameStack(frame.length, spec.frames);
      this.frameStack.copyTo(columns.pixels.subarray(0, -frame.length));
    }
    if (streams && temperature > 0) actor.drawNoise(unmasked, 0, 1, streams);
    else unmasked.samples.fill(0);
    unmasked.hiddenStates?.set(this.hiddenState);
    actor.sampleActions(columns, 0, 1, temperature);
    if (streams) this.frameStack?.push(frame);
    if (streams && unmasked.hiddenStates) this.hiddenState.set(unmasked.nextHiddenStates);
    return unmasked.actions;
  }
}

/**
 * Reads a policy from the bytes of its file. It never runs code from the file.
 * @example const policy = await loadPolicy(await (await fetch("policy.safetensors")).arrayBuffer());
 */
export async function loadPolicy<O extends Space = Unchecked, A extends Space = Unchecked>(
  bytes: Uint8Array | ArrayBuffer,
): Promise<Policy<O, A>> {
  const view = ArrayBuffer.isView(bytes);
  if (!view && !(bytes instanceof ArrayBuffer)) {
    throw new UsageError(mustBe("The argument of loadPolicy", bytes, "a file's bytes, as a Uint8Array or ArrayBuffer"));
  }
  // If there is no memory to act in, it is better to fail here than in the middle of a game.
  actingArena();
  return Policy.from(readPolicy(view ? bytes : new Uint8Array(bytes)));
}

function openWorkspace(data: PolicyData): Workspace {
  const allocate = (arena: Arena): Workspace => {
    const actor = new InferenceActor(arena, data.spec, 1);
    const masked = allocatePolicyColumns(
      arena,
      { layouts: actor.layouts, masked: true, hiddenSize: data.spec.memory, frames: data.spec.frames },
      1,
    );
    return { arena, actor, masked, unmasked: { ...masked, masks: undefined } };
  };
  const workspace = allocate(actingArena(measure(allocate)));
  if (workspace.actor.layouts.observation.structured.length > 0) addEncoderKernels(workspace.arena);
  workspace.actor.load(data);
  return workspace;
}

/** Checks for a method rather than the class, since a program may hold two copies of this package. */
export function requirePolicy(field: string, value: Policy, expected = "a policy from train or loadPolicy"): void {
  if (typeof value?.toData !== "function") throw new UsageError(mustBe(field, value, expected));
}
