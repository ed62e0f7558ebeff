import type { Arrays, Stateful, Take } from "../base/stateful.js";
import { RunningStatistics } from "../base/statistics.js";
import type { Encoder } from "./encoder.js";

/** Gathers the statistics of observations. The encoder sees them only on `publish`, so they hold still for a batch. */
export class Normalizer implements Stateful {
  private readonly boxes: RunningStatistics;
  /** The rows of action features share one set of statistics, since one network scores them all. */
  private readonly features: RunningStatistics;

  /** The scales of a policy that the run started from. It has learned to read those numbers so, and they stay. */
  private readonly inherited: Float64Array;

  /** A network with no bias gets its inputs scaled but not centred: centring would erase a constant feature. */
  constructor(
    private readonly encoder: Encoder,
    private readonly bias: boolean,
  ) {
    const { numbers, features = { actions: 0, features: 0 } } = encoder.layout;
    this.boxes = new RunningStatistics(numbers - features.actions * features.features);
    this.inherited = encoder.scale.slice();
    this.features = new RunningStatistics(features.features);
  }

  observe(observations: Float64Array, rows: Int32Array): void {
    const { boxes, features } = this;
    const { size, numbers } = this.encoder.layout;
    for (let index = 0; index < rows.length; index++) {
      const start = rows[index] * size;
      boxes.add(observations, start);
      for (let at = boxes.columns; at < numbers; at += features.columns) features.add(observations, start + at);
    }
  }

  save(): Arrays {
    return { boxes: this.boxes.toArray(), features: this.features.toArray(), inherited: this.inherited };
  }

  load(take: Take): void {
    this.boxes.load(take("boxes"));
    this.features.load(take("features"));
    this.inherited.set(take("inherited"));
  }

  publish(): void {
    const { boxes, features } = this;
    const { mean, scale } = this.encoder;
    for (let index = 0; index < mean.length; index++) {
      if (this.inherited[index] > 0) continue;
      const statistics = index < boxes.columns ? boxes : features;
      const column = index < boxes.columns ? index : (index - boxes.columns) % features.columns;
      const std = statistics.std(column);
      mean[index] = this.bias || statistics === features ? statistics.mean[column] : 0;
      const offset = statistics.mean[column] - mean[index];
      const spread = Math.sqrt(std * std + offset * offset);
      scale[index] = spread > 0 ? 1 / spread : 0;
    }
  }
}
