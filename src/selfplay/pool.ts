import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { type EnvContext, type NetworkPlayer, networkPlayer } from "../evaluation/players.js";
import type { PolicyData } from "../policy/spec.js";
import type { Player } from "../rollout/collector.js";

interface Member {
  readonly player: NetworkPlayer;
  /** The weights, and the observation normaliser that they were trained with. */
  readonly policy: PolicyData;
  readonly steps: number;
  readonly rating: number;
}

/**
 * Past policies, spread over the whole run. A member keeps its index, because unfinished episodes refer to it by index.
 * If a member is replaced, its replacement finishes those episodes.
 */
export class Pool implements Stateful {
  readonly members: Member[] = [];

  /** `template` is any policy of the run, and each member's player is appended to `players`. */
  constructor(
    private readonly size: number,
    private readonly envContext: EnvContext,
    private readonly template: PolicyData,
    private readonly players: Player[],
  ) {}

  /** The members, oldest first. */
  get byAge(): Member[] {
    return this.members.toSorted((one, other) => one.steps - other.steps);
  }

  /** Adds a policy. If the pool is full, it replaces the member whose removal leaves the smallest gap for its age. */
  add(policy: PolicyData, steps: number, rating: number): void {
    const { members, byAge } = this;
    if (this.size === 0) return;
    const gaps = byAge.map((_, index) => {
      const earlier = byAge[index - 1]?.steps ?? 0;
      return ((byAge[index + 1]?.steps ?? steps) - earlier) / Math.sqrt(steps - earlier);
    });
    const index = members.length < this.size ? members.length : members.indexOf(byAge[gaps.indexOf(Math.min(...gaps))]);
    this.setMember(index, policy, steps, rating);
  }

  /** An unused index is stored with 0 steps, so that the arrays always have the same sizes. */
  save(): StateDict {
    const arrays: StateDict = {};
    for (let index = 0; index < this.size; index++) {
      const { policy = this.template, steps = 0, rating = 0 } = this.members[index] ?? {};
      for (const name of STORED_ARRAYS) arrays[`${index}.${name}`] = policy[name];
      arrays[`${index}.standing`] = Float64Array.of(steps, rating);
    }
    return arrays;
  }

  load(read: StateReader): void {
    for (let index = 0; index < this.size; index++) {
      const [steps, rating] = read(`${index}.standing`);
      const numbers = Object.fromEntries(STORED_ARRAYS.map((name) => [name, read(`${index}.${name}`).slice()]));
      if (steps > 0) this.setMember(index, { ...this.template, ...numbers }, steps, rating);
    }
  }

  private setMember(index: number, policy: PolicyData, steps: number, rating: number): void {
    const { members, players } = this;
    const player = members[index]?.player ?? networkPlayer(policy.spec, this.envContext);
    if (index === members.length) players.push(player);
    player.actor.load(policy);
    members[index] = { player, policy, steps, rating };
  }
}

const STORED_ARRAYS = ["parameters", "mean", "scale"] as const;
