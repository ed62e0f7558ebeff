import type { EncoderSizes } from "../network/encoders/encoder.js";
import type { Activation, ResolvedOptions } from "../options/options.js";
import type { Spaces } from "../spaces/layout.js";

/** Everything about a policy except its numbers. */
export interface PolicySpec extends Spaces, EncoderSizes {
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

/** The spec of a new policy. Whether it is masked is not known until the environment has been opened. */
export function specOf(
  { observationSpace, actionSpace }: Spaces,
  options: ResolvedOptions,
  environment: EnvironmentRecord,
): PolicySpec {
  const { hidden, memory, activation, bias, normalizeObservations, scaleActions = false, actionRepeat } = options;
  const { channels, convolutions, frames, entityHidden, attention } = options;
  const sizes = Object.entries({ channels, convolutions, frames, entityHidden, attention });
  const network = {
    ...Object.fromEntries(sizes.filter(([, value]) => value !== undefined)),
    hidden,
    ...(memory > 0 && { memory }),
    activation,
    bias,
    normalizeObservations,
    scaleActions,
    actionRepeat,
  };
  return { observationSpace, actionSpace, ...network, masked: false, environment };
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
  /** The actor's parameters, packed. */
  readonly parameters: Float32Array;
  /** The network sees (number − mean) · scale for each number of an observation. */
  readonly mean: Float64Array;
  readonly scale: Float64Array;
  /** Acting does not need it. Fine-tuning starts from it. */
  readonly critic?: CriticData;
}

/** A value network's packed parameters, and its PopArt statistics [mean, std]: V = mean + std · the network's output. */
export type CriticData = Readonly<Record<"parameters" | "units", Float32Array | Float64Array>>;
