/** A constant, or a straight line from the start of a run to its end. */
export type Schedule = number | { readonly from: number; readonly to: number };

export type AlgorithmName = "ppo" | "a2c" | "reinforce";
export type Activation = "tanh" | "relu";
export type Backend = "portable" | "fma" | "blas";

/** Every option of a run, with the defaults filled in. `docs/options.md` describes each. */
export interface ResolvedOptions {
  algorithm: AlgorithmName;
  steps: number;
  seed: number;
  stopAt: number | "none";
  preset: "textbook" | "none";

  envs: number;
  rolloutSteps?: number;
  episodesPerUpdate?: number | "auto";
  epochs?: number;
  minibatchSize?: number;

  gamma: Schedule;
  lambda?: Schedule;
  returns?: "total" | "to-go";
  baseline?: "none" | "mean" | "value";
  discountGradient: boolean;
  normalizeAdvantages: boolean;

  optimizer: "adam" | "sgd";
  learningRate: Schedule;
  clipRange?: Schedule | "none";
  targetKl?: Schedule | "none";
  entropyCoefficient: Schedule;
  valueCoefficient?: Schedule;
  maxGradientNorm: Schedule | "none";

  hidden: readonly number[];
  memory: number;
  memorySteps?: number;
  activation: Activation;
  bias: boolean;
  actionRepeat: number;
  initialParameters?: readonly number[];
  std?: number;
  learnStd?: boolean;
  scaleActions?: boolean;
  normalizeObservations: boolean;
  normalizeRewards: boolean;

  poolSize?: number;
  poolShare?: number;
  anchor?: number;
  opponentShare?: number;
  randomOpening?: number;

  evalEvery: number | "auto" | "none";
  evalEpisodes: number | "auto";
  snapshots: number;
  checkpointEvery: number | "auto";

  backend: Backend | "auto";
  threads: number | "auto";
  workers: number;
  stepTimeout: number | "none";
}

/** The options of a run, as a user gives them. */
export type Options = Partial<ResolvedOptions>;

/** The options that may follow a schedule, at one moment of a run. A limit that is off is infinite. */
export interface Coefficients {
  gamma: number;
  lambda: number;
  learningRate: number;
  clipRange: number;
  targetKl: number;
  entropyCoefficient: number;
  valueCoefficient: number;
  maxGradientNorm: number;
}

export function coefficientsAt(options: ResolvedOptions, steps: number): Coefficients {
  const progress = Math.min(steps / options.steps, 1);
  const at = (schedule: Schedule | "none"): number => {
    if (schedule === "none") return Infinity;
    return typeof schedule === "number" ? schedule : schedule.from * (1 - progress) + schedule.to * progress;
  };
  return {
    gamma: at(options.gamma),
    lambda: at(options.lambda ?? 1),
    learningRate: at(options.learningRate),
    clipRange: at(options.clipRange ?? "none"),
    targetKl: at(options.targetKl ?? "none"),
    entropyCoefficient: at(options.entropyCoefficient),
    valueCoefficient: at(options.valueCoefficient ?? 0),
    maxGradientNorm: at(options.maxGradientNorm),
  };
}
