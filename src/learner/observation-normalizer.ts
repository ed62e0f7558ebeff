import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { packMoments, rmsAbout, unpackMoments } from "../base/statistics.js";
import { mergeSummaries, summarizeColumns } from "../base/summary.js";
import type { Encoder } from "../policy/encoder.js";
import { InputStatistics } from "./input-statistics.js";

/** Gathers the statistics of observations. The encoder sees them only on `publish`, so they hold still for a batch. */
export class Normalizer implements Stateful {
  /** One for each number of the boxes, then one for each action feature: one network scores every action's row. */
  private readonly inputs: InputStatistics[];
  private readonly boxes: number;
  private readonly features: number;
  /** How many episodes have ended in the current window. */
  private episodes = 0;

  /**
   * Scales that the encoder already has are those of a trained policy, and are inherited. A network with no `bias`
   * gets its inputs scaled but not centred, since centring would erase a constant feature. `windowEpisodes` is how many
   * episodes it takes to show the task's whole range of observations.
   */
  constructor(
    private readonly encoder: Encoder,
    private readonly bias: boolean,
    private readonly windowEpisodes: number,
  ) {
    const { mean, scale, layout } = encoder;
    this.features = layout.features?.features ?? 0;
    this.boxes = layout.continuousSize - (layout.features?.actions ?? 0) * this.features;
    this.inputs = Array.from({ length: this.boxes + this.features }, (_, index) => {
      const std = 1 / scale[index];
      return new InputStatistics(
        std < Infinity ? { count: Infinity, mean: mean[index], variance: std * std } : undefined,
      );
    });
  }

  /** Adds these rows of a batch, in which `episodes` episodes ended. */
  observe(observations: Float64Array, rows: Int32Array, episodes: number): void {
    const { boxes, features, inputs } = this;
    const { size, continuousSize } = this.encoder.layout;
    const summaries = summarizeColumns(observations, size, continuousSize, rows);
    for (const [index, input] of inputs.entries()) {
      const columns = [index];
      for (let column = index + features; index >= boxes && column < continuousSize; column += features)
        columns.push(column);
      input.add(columns.map((column) => summaries[column]).reduce(mergeSummaries), () => {
        const values = new Float64Array(columns.length * rows.length);
        let to = 0;
        for (const column of columns)
          for (let at = 0; at < rows.length; at++) values[to++] = observations[rows[at] * size + column];
        return values;
      });
    }
    this.episodes += episodes;
    if (this.episodes < this.windowEpisodes) return;
    for (const input of inputs) input.closeWindow();
    this.episodes = 0;
  }

  /** A number that has not varied gets the scale `otherwise`, by default 0: the network does not see it. */
  publish(otherwise = 0): void {
    const { boxes, features, inputs } = this;
    const { mean, scale } = this.encoder;
    for (let index = 0; index < mean.length; index++) {
      const { all } = inputs[index < boxes ? index : boxes + ((index - boxes) % features)];
      if (all.count === Infinity) continue;
      const centre = this.bias || index >= boxes ? all.mean : 0;
      const spread = rmsAbout(all, centre);
      mean[index] = spread === 0 && otherwise > 0 ? 0 : centre;
      scale[index] = spread > 0 ? 1 / spread : otherwise;
    }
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
}
