import type { Arrays, Stateful, Take } from "../base/stateful.js";
import { packMoments, rmsAbout, unpackMoments } from "../base/statistics.js";
import type { Encoder } from "./encoder.js";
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
    this.boxes = layout.numbers - (layout.features?.actions ?? 0) * this.features;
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
    const { size, features: { actions = 0 } = {} } = this.encoder.layout;
    const scratch = new Float64Array(rows.length * Math.max(1, actions));
    for (let input = 0; input < inputs.length; input++) {
      const repeats = input < boxes ? 1 : actions;
      for (let repeat = 0, to = 0; repeat < repeats; repeat++) {
        const column = input + repeat * features;
        for (let index = 0; index < rows.length; index++) scratch[to++] = observations[rows[index] * size + column];
      }
      inputs[input].add(scratch.subarray(0, repeats * rows.length));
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

  save(): Arrays {
    const { inputs } = this;
    return {
      all: packMoments(inputs.map(({ all }) => all)),
      recent: packMoments(inputs.map(({ recent }) => recent)),
      extremes: Float64Array.from(inputs.flatMap(({ low, high }) => [low, high])),
      episodes: Float64Array.of(this.episodes),
    };
  }

  load(take: Take): void {
    const [all, recent, extremes] = [unpackMoments(take("all")), unpackMoments(take("recent")), take("extremes")];
    for (const [index, input] of this.inputs.entries()) {
      Object.assign(input, { all: all[index], recent: recent[index] });
      [input.low, input.high] = extremes.subarray(2 * index);
    }
    [this.episodes] = take("episodes");
  }
}
