import type { ResolvedOptions } from "../base/options.js";
import type { LearningArena } from "../kernels/backends.js";
import { Actor } from "../policy/actor.js";
import type { PolicySpec } from "../policy/spec.js";
import { allocateTable, type Table } from "../rollout/rollout.js";
import { Critic } from "./critic.js";
import { algorithms } from "./index.js";
import { BLOCK_ROWS, Job, type Models, Order, Total } from "./models.js";
import { PolicyGradient } from "./policy-gradient.js";

/** One thread's scratch memory, and the tasks that it can do there. A task's result does not depend on who does it. */
export class Workbench {
  readonly actor: Actor;
  readonly critic: Critic | undefined;
  private readonly policyGradient: PolicyGradient;
  private table!: Table;

  constructor(
    private readonly arena: LearningArena,
    private readonly models: Models,
    spec: PolicySpec,
    options: ResolvedOptions,
  ) {
    const { networks, statistics, valueUnits } = models;
    const { surrogate } = algorithms[options.algorithm];
    this.actor = new Actor(arena, spec, BLOCK_ROWS, networks[0].optimizer.parameters, statistics);
    this.policyGradient = new PolicyGradient(
      arena,
      this.actor,
      networks[0].transposes,
      surrogate,
      options.learnStd === true,
    );
    if (networks[1]) this.critic = new Critic(arena, networks[1], this.actor.encoder, valueUnits);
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
    if (job === Job.decide) this.actor.decide(this.table, first, end - first, 1);
    else if (job === Job.predict) this.critic?.predict(this.table, first, end);
    else this.accumulate((orders[Order.network] + task / shards) | 0, shard, first, end);
  }

  /** Call after a network's parameters have changed. */
  refresh(network: number): void {
    if (network === 0) this.actor.gaussian.refresh();
    this.models.networks[network].transposes.refresh();
  }

  /** Adds to a shard's gradient and totals, for the rows that the table's order lists from `first` to before `end`. */
  private accumulate(network: number, shard: number, first: number, end: number): void {
    const { table, models } = this;
    const { orders } = models;
    const { optimizer } = models.networks[network];
    const gradient = optimizer.gradients[shard];
    const totals = models.networks[network].totals[shard];
    if (orders[Order.fresh]) {
      optimizer.clear(shard);
      totals.fill(0);
    }
    const block = network === 0 ? this.actor.slots : BLOCK_ROWS;
    for (; first < end; first += block) {
      const rows = table.order.subarray(first, Math.min(first + block, end));
      if (network === 0) this.policyGradient.accumulate(table, rows, orders, gradient, totals);
      else this.critic?.accumulate(table, rows, orders[Order.valueShare], gradient, totals);
    }
  }

  /** The table moves when it grows. */
  private findTable(): void {
    const { orders } = this.models;
    if (this.table?.observations.byteOffset === orders[Order.tableAddress]) return;
    const { layouts, spec } = this.actor;
    this.table = allocateTable(
      this.arena.at(orders[Order.tableAddress]),
      layouts,
      spec.masked,
      orders[Order.tableCapacity],
    );
  }
}
