import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { type EnvContext, type NetworkPlayer, networkPlayer } from "../evaluation/players.js";
import type { PolicyData } from "../policy/spec.js";
import type { Player } from "../rollout/collector.js";

interface Member {
  readonly player: NetworkPlayer;
  /** With its own normaliser. */
  readonly policy: PolicyData;
  readonly steps: number;
  readonly rating: number;
}

/** Past selves, spread over the whole run. A member keeps its place, which episodes in flight refer to it by. One that takes over a place finishes those episodes. */
export class Pool implements Stateful {
  readonly members: Member[] = [];

  /** `template` is any policy of the run, and each member's player is appended to `players`. */
  constructor(
    private readonly size: number,
    private readonly envContext: EnvContext,
    private readonly template: PolicyData,
    private readonly players: Player[],
  ) {}

  /** The oldest first. */
  get byAge(): Member[] {
    return this.members.toSorted((one, other) => one.steps - other.steps);
  }

  /** Once it is full, the newcomer replaces the member whose absence leaves the least gap, for its age. */
  admit(policy: PolicyData, steps: number, rating: number): void {
    const { members, byAge } = this;
    if (this.size === 0) return;
    const gaps = byAge.map((_, index) => {
      const earlier = byAge[index - 1]?.steps ?? 0;
      return ((byAge[index + 1]?.steps ?? steps) - earlier) / Math.sqrt(steps - earlier);
    });
    const place = members.length < this.size ? members.length : members.indexOf(byAge[gaps.indexOf(Math.min(...gaps))]);
    this.seat(place, policy, steps, rating);
  }

  /** A place that is not yet taken is stored with 0 steps, so that the arrays always have the same sizes. */
  save(): StateDict {
    const arrays: StateDict = {};
    for (let place = 0; place < this.size; place++) {
      const { policy = this.template, steps = 0, rating = 0 } = this.members[place] ?? {};
      for (const name of NUMBERS) arrays[`${place}.${name}`] = policy[name];
      arrays[`${place}.standing`] = Float64Array.of(steps, rating);
    }
    return arrays;
  }

  load(read: StateReader): void {
    for (let place = 0; place < this.size; place++) {
      const [steps, rating] = read(`${place}.standing`);
      const numbers = Object.fromEntries(NUMBERS.map((name) => [name, read(`${place}.${name}`).slice()]));
      if (steps > 0) this.seat(place, { ...this.template, ...numbers }, steps, rating);
    }
  }

  private seat(place: number, policy: PolicyData, steps: number, rating: number): void {
    const { members, players } = this;
    const player = members[place]?.player ?? networkPlayer(policy.spec, this.envContext);
    if (place === members.length) players.push(player);
    player.actor.load(policy);
    members[place] = { player, policy, steps, rating };
  }
}

const NUMBERS = ["parameters", "mean", "scale"] as const;
