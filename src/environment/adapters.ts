// The three forms of environment, which differ only in how values pass to and from the seats of an exchange.
import { mustBe, SpaceError } from "../base/errors.js";
import type { Layouts } from "../spaces/layout.js";
import { flatten, flattenMask, unflatten } from "../spaces/values.js";
import type { EnvDefinition, GameEnv } from "./contract.js";
import { checkReward, checkSlots } from "./results.js";
import { AgentStatus, Ending, type StepBuffers } from "./vector-env.js";

export interface EnvAdapter {
  /** Called as an episode begins. */
  reset?(): void;
  /** What `step` is given. */
  action(): unknown;
  /** Adds a step's reward to the seats'. */
  pay(reward: unknown): void;
  /** Writes the observations, and who is due to act. Returns whether the same seats are due as before. */
  observe(observation: unknown, ending: number): boolean;
  mask(mask: unknown): void;
}

/** `first` is the exchange's row for the copy's first seat. */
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
    /** The row of whoever is to act. */
    protected row: number,
  ) {}

  action(): unknown {
    const { action } = this.layouts;
    return unflatten(action, this.buffers.actions, this.row * action.size);
  }

  pay(reward: unknown): void {
    this.buffers.rewards[this.row] += checkReward(reward);
  }

  observe(value: unknown, _ending: number, name = "observation"): boolean {
    const { observation } = this.layouts;
    flatten(observation, value, this.buffers.observations, this.row * observation.size, name);
    this.buffers.status[this.row] = AgentStatus.due;
    return true;
  }

  mask(mask: unknown, name = "mask"): void {
    const { action } = this.layouts;
    flattenMask(action, mask, this.buffers.masks, this.row * action.categoryCount, name);
  }
}

/** One seat at a time is as a player alone, and all are paid. */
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

  override pay(reward: unknown): void {
    const rewards = checkSlots("reward", reward, this.players, "player");
    for (let seat = 0; seat < this.players; seat++)
      this.buffers.rewards[this.first + seat] += checkReward(rewards[seat], seat);
  }

  override observe(observation: unknown, ending: number): boolean {
    const { first, players } = this;
    // Once a game is over it is nobody's turn.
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

/** Each slot that holds a character is as a player alone. */
class ParallelAdapter implements EnvAdapter {
  /** `lived` is whether a character has acted in the slot in this episode. */
  private readonly slots: { alone: SingleAgentAdapter; observation: string; mask: string; lived: boolean }[];

  constructor(
    layouts: Layouts,
    private readonly buffers: StepBuffers,
    private readonly first: number,
    agents: number,
  ) {
    this.slots = Array.from({ length: agents }, (_, seat) => ({
      alone: new SingleAgentAdapter(layouts, buffers, first + seat),
      observation: `observation[${seat}]`,
      mask: `mask[${seat}]`,
      lived: false,
    }));
  }

  reset(): void {
    for (const slot of this.slots) slot.lived = false;
  }

  action(): unknown {
    return this.slots.map(({ alone }, seat) => (this.lives(seat) ? alone.action() : null));
  }

  /** An empty slot is paid too, if a character has lived in it and its entry is a number. */
  pay(reward: unknown): void {
    const rewards = checkSlots("reward", reward, this.slots.length, "agent");
    for (let seat = 0; seat < rewards.length; seat++) {
      const [slot, lives] = [this.slots[seat], this.lives(seat)];
      slot.lived ||= lives;
      if (lives || (slot.lived && Number.isFinite(rewards[seat])))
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
      same &&= empty !== this.lives(seat);
      if (empty) this.buffers.status[this.first + seat] = AgentStatus.absent;
      else this.slots[seat].alone.observe(observations[seat], ending, this.slots[seat].observation);
    }
    return same;
  }

  mask(mask: unknown): void {
    const masks = checkSlots("mask", mask, this.slots.length, "agent");
    for (let seat = 0; seat < masks.length; seat++)
      if (this.lives(seat)) this.slots[seat].alone.mask(masks[seat], this.slots[seat].mask);
  }

  private lives(seat: number): boolean {
    return this.buffers.status[this.first + seat] === AgentStatus.due;
  }
}
