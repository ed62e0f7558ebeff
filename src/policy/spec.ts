import { roundUp } from "../kernels/kernels.js";
import { type NetworkShape, paddedSize, type Tensor, tensorsOf } from "../network/shape.js";
import type { Activation } from "../options/options.js";
import type { Layouts, Spaces } from "../spaces/layout.js";

/** Everything about a policy except its numbers. */
export interface PolicySpec extends Spaces {
  readonly hidden: readonly number[];
  /** The size of the recurrent state; absent if there is none. */
  readonly memory?: number;
  readonly activation: Activation;
  readonly bias: boolean;
  readonly normalizeObservations: boolean;
  readonly scaleActions: boolean;
  /** For how many calls of `step` each action was held. */
  readonly actionRepeat: number;
  /** Whether it was trained with action masks, and so needs one to act. */
  readonly masked: boolean;
  readonly environment: EnvironmentRecord;
}

/** What a policy was trained on. It is only a label: nothing is ever loaded from it but a built-in. */
export interface EnvironmentRecord {
  readonly name: string;
  readonly builtIn?: boolean;
  readonly options?: Readonly<Record<string, unknown>>;
}

/** A policy as plain data. */
export interface PolicyData {
  readonly spec: PolicySpec;
  /** The tensors of `actorTensors`, packed. */
  readonly parameters: Float32Array;
  /** The network sees (number − mean) · scale for each number of an observation. */
  readonly mean: Float64Array;
  readonly scale: Float64Array;
  /** Acting does not need it. Fine-tuning starts from it. */
  readonly critic?: CriticData;
}

/** A value network, packed as the actor is. With `units` = [offset, scale], V = offset + scale · its output. */
export type CriticData = Readonly<Record<"parameters" | "units", Float32Array | Float64Array>>;

/** A network that reads whole observations. */
export function networkShape(spec: PolicySpec, { observation }: Layouts, outputs: number): NetworkShape {
  const { continuousSize, categoryCount, nvec } = observation;
  return {
    numbers: continuousSize,
    categories: categoryCount,
    choices: nvec.length,
    outputs,
    hidden: spec.hidden,
    memory: spec.memory ?? 0,
    activation: spec.activation,
    bias: spec.bias,
  };
}

/** The actor gives the Gaussian means, then the logits; or, with action features, one score for each action's row. */
export function actorShape(spec: PolicySpec, layouts: Layouts): NetworkShape {
  const { features, continuousSize } = layouts.observation;
  if (!features) return networkShape(spec, layouts, layouts.action.continuousSize + layouts.action.categoryCount);
  return { ...networkShape(spec, layouts, 1), numbers: continuousSize - (features.actions - 1) * features.features };
}

/** The padded length of the actor's parameters: the network's, then log σ. */
export function actorSize(spec: PolicySpec, layouts: Layouts): number {
  return paddedSize(actorShape(spec, layouts)) + roundUp(layouts.action.continuousSize);
}

export function actorTensors(spec: PolicySpec, layouts: Layouts): Tensor[] {
  const shape = actorShape(spec, layouts);
  const logStd = { name: "logStd", shape: [layouts.action.continuousSize], at: paddedSize(shape), stride: 0 };
  return [...tensorsOf(shape, "actor"), ...(layouts.action.continuousSize > 0 ? [logStd] : [])];
}
