import { algorithms } from "../algorithms/index.js";
import type { LearningArena } from "../kernels/backends.js";
import type { ResolvedOptions } from "../options/options.js";
import { Actor } from "../policy/actor.js";
import type { PolicySpec } from "../policy/spec.js";
import { allocateColumns, type RolloutColumns } from "../rollout/rollout-buffer.js";
import { rowsBetween, sequenceStart } from "../rollout/sequences.js";
import { Critic } from "./critic.js";
import { blockRows, Job, type Models, memorySizeOf, Order, Total } from "./model.js";
import { PolicyGradient } from "./policy-gradient.js";

/** One thread's scratch memory, and the tasks that it can do there. A task's result does not depend on who does it. */
export class Workbench {
  readonly actor: Actor;
  readonly critic: Critic | undefined;
  private readonly policyGradient: PolicyGradient;
  private readonly rows: Int32Array;
  private columns!: RolloutColumns;

  constructor(
    private readonly arena: LearningArena,
    private readonly models: Models,
    spec: PolicySpec,
    private readonly options: ResolvedOptions,
  ) {
    const { networks, statistics, valueUnits } = models;
    const { surrogate } = algorithms[options.algorithm];
    this.rows = arena.allocate(Int32Array, blockRows(options));
    this.actor = new Actor(arena, spec, this.rows.length, networks[0].optimizer.parameters, statistics);
    this.policyGradient = new PolicyGradient(
      arena,
      this.actor,
      networks[0].transposes,
      surrogate,
      options.learnStd === true,
    );
    if (networks[1]) this.critic = new Critic(arena, networks[1], this.actor.encoder, valueUnits, this.rows.length);
  }

  /** The tasks of a job go by network, and within that by shard. */
  perform(job: number, task: number): void {
    const { orders, networks } = this.models;
    if (job === Job.gather || job === Job.step) {
      const network = orders[Order.network] + task;
      const { optimizer, totals } = networks[network];
      if (job === Job.gather) {
        optimizer.gather(orders[Order.shards]);
        totals[0][Total.norm] = optimizer.sumOfSquares(optimizer.gradient);
      } else {
        optimizer.step(
          orders[Order.learningRate] * (network === 0 ? orders[Order.actorPace] : 1),
          orders[Order.gradientScale],
        );
        this.refresh(network);
      }
      return;
    }
    const shards = orders[Order.shards] | 0;
    const shard = task % shards;
    const first = (orders[Order.first] + Math.floor((shard * orders[Order.count]) / shards)) | 0;
    const end = (orders[Order.first] + Math.floor(((shard + 1) * orders[Order.count]) / shards)) | 0;
    this.findTable();
    const { columns } = this;
    const network = (orders[Order.network] + task / shards) | 0;
    if (job === Job.gradient)
      this.accumulate(network, shard, sequenceStart(columns, first), sequenceStart(columns, end));
    else if (network === 0) this.actor.sampleActions(columns, first, end - first, 1);
    else this.critic?.predict(columns, first, end);
  }

  /** Call after a network's parameters have changed. */
  refresh(network: number): void {
    if (network === 0) this.actor.gaussian.refresh();
    this.models.networks[network].transposes.refresh();
  }

  /** Adds to a shard's gradient and totals, for the rows that the table's order lists from `first` to before `end`. */
  private accumulate(network: number, shard: number, first: number, end: number): void {
    const { columns, models } = this;
    const { orders } = models;
    const { optimizer } = models.networks[network];
    const gradient = optimizer.gradients[shard];
    const totals = models.networks[network].totals[shard];
    if (orders[Order.fresh]) {
      optimizer.clear(shard);
      totals.fill(0);
    }
    const block = network === 0 ? this.actor.slots : this.rows.length;
    while (first < end) {
      const next = sequenceStart(columns, Math.min(first + block, end));
      const rows = rowsBetween(columns, first, next, this.rows);
      if (network === 0) this.policyGradient.accumulate(columns, rows, orders, gradient, totals);
      else this.critic?.accumulate(columns, rows, orders[Order.valueShare], gradient, totals);
      first = next;
    }
  }

  /** When the table grows its columns move. */
  private findTable(): void {
    const { orders } = this.models;
    const { columns } = this;
    if (
      columns?.observations.byteOffset === orders[Order.tableAddress] &&
      columns.order.length === orders[Order.tableCapacity]
    )
      return;
    const { layouts, spec } = this.actor;
    this.columns = allocateColumns(
      this.arena.at(orders[Order.tableAddress]),
      { layouts, masked: spec.masked, hiddenSize: memorySizeOf(this.options) },
      orders[Order.tableCapacity],
    );
  }
}
