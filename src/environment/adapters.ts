// Adapters that copy values between the `StepBuffers` and a single-agent, turn-based or parallel environment.
import { mustBe, SpaceError } from "../base/errors.js";
import type { Layouts } from "../spaces/layout.js";
import { flattenMask, listLengths, NO_MASK, unflatten, writeObservation } from "../spaces/values.js";
import type { EnvDefinition, GameEnv } from "./contract.js";
import { checkReward, checkSlots } from "./results.js";
import { AgentStatus, Ending, type StepBuffers } from "./vector-env.js";

export interface EnvAdapter {
  /** Called as an episode begins. */
  reset?(): void;
  /** Builds the argument for the environment's `step`. */
  action(): unknown;
  /** Adds the reward of one step to each seat's entry in the buffers. */
  addReward(reward: unknown): void;
  /** Writes the observations and the status of each seat. Returns whether the same seats are acting as before. */
  observe(observation: unknown, ending: number): boolean;
  mask(mask: unknown): void;
}

/** `first` is the row of the copy's first seat in the buffers. */
export function createAdapter(
  { players, agents }: EnvDefinition,
  layouts: Layouts,
  buffers: StepBuffers,
  first: number,
  currentPlayer: GameEnv["currentPlayer"],
): EnvAdapter {
  if (agents) return new ParallelAdapter(layouts, buffers, first, agents);
  return players
    ? new TurnBasedAdapter(layouts, buffers, first, players, currentPlayer)
    : new SingleAgentAdapter(layouts, buffers, first);
}

class SingleAgentAdapter implements EnvAdapter {
  constructor(
    protected readonly layouts: Layouts,
    protected readonly buffers: StepBuffers,
    /** The row of the seat that acts next. */
    protected row: number,
  ) {}

  action(): unknown {
    const { action } = this.layouts;
    return unflatten(action, this.buffers.actions, this.row * action.size);
  }

  addReward(reward: unknown): void {
    this.buffers.rewards[this.row] += checkReward(reward);
  }

  observe(value: unknown, _ending: number, name = "observation"): boolean {
    writeObservation(this.layouts.observation, value, this.buffers, this.row, name);
    this.buffers.status[this.row] = AgentStatus.acting;
    return true;
  }

  mask(mask: unknown, name = "mask"): void {
    const { layouts, buffers, row } = this;
    const { action } = layouts;
    flattenMask(action, mask, buffers.masks, row * action.categoryCount, name, listLengths(layouts, buffers, row));
  }
}

/** Treats the current player as a single agent, except that every player receives a reward at each step. */
class TurnBasedAdapter extends SingleAgentAdapter {
  constructor(
    layouts: Layouts,
    buffers: StepBuffers,
    private readonly first: number,
    private readonly players: number,
    private readonly currentPlayer: () => number,
  ) {
    super(layouts, buffers, first);
  }

  override addReward(reward: unknown): void {
    const rewards = checkSlots("reward", reward, this.players, "player");
    for (let seat = 0; seat < this.players; seat++)
      this.buffers.rewards[this.first + seat] += checkReward(rewards[seat], seat);
  }

  override observe(observation: unknown, ending: number): boolean {
    const { first, players } = this;
    // After a game has terminated, there is no current player.
    if (ending !== Ending.terminated) {
      const player = this.currentPlayer();
      if (!(Number.isInteger(player) && player >= 0 && player < players))
        throw new SpaceError(mustBe("currentPlayer()", player, `a whole number from 0 to ${players - 1}`));
      this.row = first + player;
    }
    for (let seat = 0; seat < players; seat++) this.buffers.status[first + seat] = AgentStatus.waiting;
    super.observe(observation, ending);
    return false;
  }
}

/** Treats each slot that holds a character as a single agent. */
class ParallelAdapter implements EnvAdapter {
  /** `used` is whether a character has acted in the slot in this episode. The strings are names for error messages. */
  private readonly slots: { adapter: SingleAgentAdapter; observation: string; mask: string; used: boolean }[];

  constructor(
    layouts: Layouts,
    private readonly buffers: StepBuffers,
    private readonly first: number,
    agents: number,
  ) {
    this.slots = Array.from({ length: agents }, (_, seat) => ({
      adapter: new SingleAgentAdapter(layouts, buffers, first + seat),
      observation: `observation[${seat}]`,
      mask: `mask[${seat}]`,
      used: false,
    }));
  }

  reset(): void {
    for (const slot of this.slots) slot.used = false;
  }

  action(): unknown {
    return this.slots.map(({ adapter }, seat) => (this.isFilled(seat) ? adapter.action() : null));
  }

  /** An empty slot also receives its reward, if a character has acted in it and the reward is a finite number. */
  addReward(reward: unknown): void {
    const rewards = checkSlots("reward", reward, this.slots.length, "agent");
    for (let seat = 0; seat < rewards.length; seat++) {
      const [slot, filled] = [this.slots[seat], this.isFilled(seat)];
      slot.used ||= filled;
      if (filled || (slot.used && Number.isFinite(rewards[seat])))
        this.buffers.rewards[this.first + seat] += checkReward(rewards[seat], seat);
    }
  }

  observe(observation: unknown, ending: number): boolean {
    const observations = checkSlots("observation", observation, this.slots.length, "agent");
    let same = true;
    for (let seat = 0; seat < observations.length; seat++) {
      if (observations[seat] === undefined)
        throw new SpaceError(
          mustBe(this.slots[seat].observation, undefined, "an observation, or null for an empty slot"),
        );
      const empty = observations[seat] === null;
      same &&= empty !== this.isFilled(seat);
      if (empty) this.buffers.status[this.first + seat] = AgentStatus.absent;
      else this.slots[seat].adapter.observe(observations[seat], ending, this.slots[seat].observation);
    }
    return same;
  }

  mask(mask: unknown): void {
    const masks = mask === NO_MASK ? this.slots.map(() => mask) : checkSlots("mask", mask, this.slots.length, "agent");
    for (let seat = 0; seat < masks.length; seat++)
      if (this.isFilled(seat)) this.slots[seat].adapter.mask(masks[seat], this.slots[seat].mask);
  }

  private isFilled(seat: number): boolean {
    return this.buffers.status[this.first + seat] === AgentStatus.acting;
  }
}
