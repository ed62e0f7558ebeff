import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { packMoments, rmsAbout, unpackMoments } from "../base/statistics.js";
import { mergeSummaries, summarizeColumns } from "../base/summary.js";
import type { ResolvedOptions } from "../options/options.js";
import type { Actor } from "../policy/actor.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { numbersPerItem } from "../spaces/layout.js";
import { InputStatistics } from "./input-statistics.js";
import { sampleItems } from "./item-samples.js";

/** This many episodes, or one for each copy, are taken to show the whole range of a task's observations. */
const WINDOW_EPISODES = 64;

/** Until a normalised number has been seen to vary, its scale is 0 and the network does not see it. Raw bytes go from 0 to 1. */
export function initializeScales({ normalization: { scale }, layouts }: Actor, normalized: boolean): void {
  scale.fill(normalized ? 0 : 1);
  for (const { space, firstStatistic } of layouts.observation.structured)
    if (space.type === "image" && !normalized) scale.fill(1 / 255, firstStatistic, firstStatistic + space.channels);
}

/**
 * Gathers the mean and std of each number of the observations. The networks get the new values only between updates, so
 * an update sees the same inputs as the policy that collected its rollout.
 */
export class ObservationNormalizer implements Stateful {
  /** The update for which the networks last got the statistics; 0 if they never have. */
  appliedFor: number;
  /** One for each number of the boxes. Then one for each action feature, or for each channel or feature of a structured part. */
  private readonly inputs: InputStatistics[];
  private readonly boxSize: number;
  private readonly features: number;
  /** How many episodes have ended in the current window. */
  private episodes = 0;

  /** A `trained` actor brings its own statistics, which must not change under its first rollout. */
  constructor(
    private readonly actor: Actor,
    private readonly options: ResolvedOptions,
    trained: boolean,
  ) {
    const { mean, scale } = actor.normalization;
    const { continuousSize, statisticCount, features: { actions = 0, features = 0 } = {} } = actor.layouts.observation;
    this.appliedFor = Number(trained);
    this.features = features;
    this.boxSize = continuousSize - actions * features;
    this.inputs = Array.from({ length: features ? this.boxSize + features : statisticCount }, (_, index) => {
      const std = 1 / scale[index];
      return new InputStatistics(
        std < Infinity ? { count: Infinity, mean: mean[index], variance: std * std } : undefined,
      );
    });
  }

  /** Call before collecting a rollout for this update. */
  beforeRollout(update: number): void {
    if (this.appliedFor < update) this.apply();
  }

  /** Adds the observations of a rollout, in which `episodes` episodes ended. */
  observe(rollout: RolloutBuffer, episodes: number, update: number): void {
    this.add(rollout, episodes);
    // A new policy ignores its inputs, so applying the first statistics at once does not change the policy that acted.
    if (this.appliedFor === 0) this.apply();
    this.appliedFor = update;
  }

  /**
   * For a user's own episodes. If no rollout has been collected, the first episodes with more than one step set the
   * statistics. Until then, and for numbers that do not vary in those episodes, observations are read as they are.
   */
  calibrate(rollout: RolloutBuffer, update: number): void {
    if (this.appliedFor > 0) return;
    if (rollout.rows.length > 1) {
      this.add(rollout, 0);
      this.appliedFor = update;
    }
    this.apply(1);
  }

  save(): StateDict {
    const { inputs } = this;
    return {
      all: packMoments(inputs.map(({ all }) => all)),
      recent: packMoments(inputs.map(({ recent }) => recent)),
      extremes: Float64Array.from(inputs.flatMap(({ recent }) => [recent.low, recent.high])),
      episodes: Float64Array.of(this.episodes),
    };
  }

  load(read: StateReader): void {
    const [all, recent, extremes] = [unpackMoments(read("all")), unpackMoments(read("recent")), read("extremes")];
    for (const [index, input] of this.inputs.entries()) {
      input.all = all[index];
      input.recent = { ...recent[index], low: extremes[2 * index], high: extremes[2 * index + 1] };
    }
    [this.episodes] = read("episodes");
  }

  private add(rollout: RolloutBuffer, episodes: number): void {
    const { inputs, options } = this;
    if (!options.normalizeObservations) return;
    this.addFlatParts(rollout);
    this.addStructuredParts(rollout);
    this.episodes += episodes;
    if (this.episodes < Math.max(options.envs, WINDOW_EPISODES)) return;
    for (const input of inputs) input.closeWindow();
    this.episodes = 0;
  }

  private addFlatParts({ columns: { observations }, rows }: RolloutBuffer): void {
    const { boxSize, features, inputs } = this;
    const { size, continuousSize } = this.actor.layouts.observation;
    const summaries = summarizeColumns(observations, size, continuousSize, rows);
    for (const [index, input] of inputs.slice(0, boxSize + features).entries()) {
      const columns = [index];
      for (let column = index + features; index >= boxSize && column < continuousSize; column += features)
        columns.push(column);
      input.add(columns.map((column) => summaries[column]).reduce(mergeSummaries), () => {
        const values = new Float64Array(columns.length * rows.length);
        let to = 0;
        for (const column of columns)
          for (let at = 0; at < rows.length; at++) values[to++] = observations[rows[at] * size + column];
        return values;
      });
    }
  }

  /** All the cells, pixels or items of a part share their statistics. */
  private addStructuredParts(rollout: RolloutBuffer): void {
    for (const part of this.actor.layouts.observation.structured) {
      const size = numbersPerItem(part.space);
      const table = size > 0 ? sampleItems(rollout, part) : new Float64Array();
      if (table.length === 0) continue;
      const rows = new Int32Array(table.length / size).map((_, row) => row);
      for (const [column, summary] of summarizeColumns(table, size, size, rows).entries())
        this.inputs[part.firstStatistic + column].add(summary, () =>
          table.filter((_, index) => index % size === column),
        );
    }
  }

  /** Gives the networks the statistics. A number that has not varied gets `constantScale`; with 0, they do not see it. */
  private apply(constantScale = 0): void {
    const { boxSize, features, inputs, options } = this;
    const { mean, scale } = this.actor.normalization;
    for (let index = 0; options.normalizeObservations && index < mean.length; index++) {
      const { all } = inputs[index < boxSize || !features ? index : boxSize + ((index - boxSize) % features)];
      if (all.count === Infinity) continue;
      // A network with no bias gets its inputs scaled but not centred, since centring would erase a constant feature.
      const centre = options.bias || (features && index >= boxSize) ? all.mean : 0;
      const std = rmsAbout(all, centre);
      mean[index] = std === 0 && constantScale > 0 ? 0 : centre;
      scale[index] = std > 0 ? 1 / std : constantScale;
    }
  }
}
