import type { OptionType, Schedule } from "./option-types.js";
import type { OptionsWith, OptionTable } from "./table.js";

export type { Schedule };

type Values = {
  [Name in keyof OptionTable]: OptionTable[Name]["type"] extends OptionType<infer Value> ? Value : never;
};
/** The options that some runs lack. `steps` and `learningRate` have no common default, but each algorithm has its own. */
type OptionalName = Exclude<OptionsWith<{ default: undefined } | { whyUnused: unknown }>, "steps" | "learningRate">;

/** Every option of a run, with the defaults filled in. `docs/options.md` describes each. */
export interface ResolvedOptions extends Omit<Values, OptionalName>, Partial<Pick<Values, OptionalName>> {}

export type AlgorithmName = Values["algorithm"];
export type Activation = Values["activation"];
export type Backend = Exclude<Values["backend"], "auto">;

/** The options of a run, as a user gives them. */
export type Options = Partial<ResolvedOptions>;

type ScheduledName = { [Name in keyof Values]: Schedule extends Values[Name] ? Name : never }[keyof Values];
/** The values of the options that can follow a schedule, at one step of a run. A limit of "none" is `Infinity`. */
export type Coefficients = Record<ScheduledName, number>;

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
