import { mustBe, UsageError } from "../base/errors.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import { actingArena } from "../kernels/acting.js";
import type { Arena } from "../kernels/arena.js";
import { rowSize } from "../network/shape.js";
import { layOut } from "../spaces/layout.js";
import type { Action, Categories, Mask, Observation, Space, Unchecked } from "../spaces/spaces.js";
import { flatten, flattenMask, unflatten, unflattenCategories } from "../spaces/values.js";
import { InferenceActor } from "./actor.js";
import { allocatePolicyColumns, type PolicyColumns } from "./columns.js";
import { readPolicy, writePolicy } from "./file.js";
import { actorShape, actorSize, type PolicyData, type PolicySpec } from "./spec.js";

export interface ActOptions {
  /** Take the likeliest action, instead of sampling as in training. */
  greedy?: boolean;
  /** Above 1 plays more loosely, and below 1 more sharply; 0 is greedy. */
  temperature?: number;
  /** The legal choices. Required if the policy was trained with masks. */
  mask?: Mask;
}

/** A policy in the memory that all policies act in: its weights, and a table for one decision, with and without a mask. */
interface Workspace {
  readonly arena: Arena;
  readonly actor: InferenceActor;
  readonly masked: PolicyColumns & { readonly masks: Uint8Array };
  readonly unmasked: PolicyColumns;
}

/** A trained policy, ready to act. */
export class Policy<O extends Space = Unchecked, A extends Space = Unchecked> {
  private readonly streams: [RandomStream];
  private readonly memory: Float32Array;

  private constructor(
    private readonly data: PolicyData,
    /** The copies of a policy have the same workspace. */
    private readonly shared: { workspace?: Workspace },
    seed = Math.floor(Math.random() * 2 ** 53),
  ) {
    if (!Number.isSafeInteger(seed)) throw new UsageError(mustBe("seed", seed, "a whole number"));
    this.streams = [new RandomStream(deriveSeed(seed, Purpose.actions))];
    this.memory = new Float32Array(data.spec.memory ?? 0);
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
      this.decide(observation, options, this.streams),
      0,
    ) as Action<A>;
  }

  /** The chance of each choice of a discrete action. It leaves the memory and the random stream as they were. */
  probabilities(observation: Observation<O>, options?: Omit<ActOptions, "greedy">): Categories<A> {
    const { categorical, layouts } = this.workspace.actor;
    if (layouts.action.categoryCount === 0)
      throw new UsageError("Only discrete actions have probabilities, and these are continuous.");
    if (options?.temperature === 0) throw new UsageError(mustBe("temperature", 0, "above 0 to give probabilities"));
    this.decide(observation, options);
    return unflattenCategories(layouts.action, categorical.probabilities, 0) as Categories<A>;
  }

  /** Another player with the same weights and its own memory and random stream. It costs almost nothing. */
  spawn({ seed }: { seed?: number } = {}): Policy<O, A> {
    return new Policy(this.data, this.shared, seed);
  }

  /** Call when an episode starts. It clears the policy's memory of the last one; a feed-forward network keeps none. */
  reset(): void {
    this.memory.fill(0);
  }

  /** The policy as a safetensors file. With `critic: false` it is half the size: only fine-tuning uses the critic. */
  toBytes({ critic = true } = {}): Uint8Array<ArrayBuffer> {
    return writePolicy(critic ? this.data : { ...this.data, critic: undefined });
  }

  /** @internal The policy's own arrays, which must not be changed. */
  toData(): PolicyData {
    return this.data;
  }

  /** It is made when it is first needed, and again after the memory has been cleared for other policies. */
  private get workspace(): Workspace {
    const { shared } = this;
    if (shared.workspace?.arena !== actingArena()) shared.workspace = openWorkspace(this.data);
    return shared.workspace;
  }

  private decide(observation: unknown, options: ActOptions | undefined, streams?: RandomStream[]): Float64Array {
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
    flatten(actor.layouts.observation, observation, unmasked.observations, 0, "observation");
    if (mask !== undefined) flattenMask(actor.layouts.action, mask, masked.masks, 0, "mask");
    else if (actor.spec.masked) throw new UsageError("This policy was trained with action masks: pass { mask }.");
    if (streams && temperature > 0) actor.drawNoise(unmasked, 0, 1, streams);
    else unmasked.samples.fill(0);
    unmasked.hiddenStates?.set(this.memory);
    actor.sampleActions(mask === undefined ? unmasked : masked, 0, 1, temperature);
    if (streams && unmasked.hiddenStates) this.memory.set(unmasked.nextHiddenStates);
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
  const arena = actingArena(bytesToAct(data.spec));
  const actor = new InferenceActor(arena, data.spec, 1).load(data);
  const unmasked = allocatePolicyColumns(arena, actor.layouts, false, data.spec.memory ?? 0, 1);
  const masks = arena.allocate(Uint8Array, actor.layouts.action.categoryCount);
  return { arena, actor, unmasked, masked: { ...unmasked, masks } };
}

/** An upper bound on the memory of one decision at a time, with room to align each array. */
function bytesToAct(spec: PolicySpec): number {
  const layouts = layOut(spec);
  const { observation, action } = layouts;
  const rows = observation.features?.actions ?? 1;
  const floats = actorSize(spec, layouts) + rows * rowSize(actorShape(spec, layouts)) + 3 * action.categoryCount;
  return 4 * floats + 32 * (observation.size + action.size) + 128 * (spec.hidden.length + 40);
}

/** By its shape and not its class, since a program may hold two copies of this package. */
export function requirePolicy(field: string, value: Policy, expected = "a policy from train or loadPolicy"): void {
  if (typeof value?.toData !== "function") throw new UsageError(mustBe(field, value, expected));
}
