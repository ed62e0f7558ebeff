// The three forms of environment, which differ only in how values pass to and from the seats of an exchange.
import { mustBe, SpaceError } from "../base/errors.js";
import type { Layouts } from "../spaces/layout.js";
import { flatten, flattenMask, unflatten } from "../spaces/values.js";
import type { EnvDefinition, GameEnv } from "./contract.js";
import { Ending, type Exchange, Presence } from "./copies.js";
import { checkReward, checkSlots } from "./results.js";

export interface Seating {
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
export function seatingOf(
  { players, agents }: EnvDefinition,
  layouts: Layouts,
  exchange: Exchange,
  first: number,
  currentPlayer: GameEnv["currentPlayer"],
): Seating {
  if (agents) return new AtOnce(layouts, exchange, first, agents);
  return players ? new InTurn(layouts, exchange, first, players, currentPlayer) : new Alone(layouts, exchange, first);
}

class Alone implements Seating {
  constructor(
    protected readonly layouts: Layouts,
    protected readonly exchange: Exchange,
    /** The row of whoever is to act. */
    protected row: number,
  ) {}

  action(): unknown {
    const { action } = this.layouts;
    return unflatten(action, this.exchange.actions, this.row * action.size);
  }

  pay(reward: unknown): void {
    this.exchange.rewards[this.row] += checkReward(reward);
  }

  observe(value: unknown, _ending: number, name = "observation"): boolean {
    const { observation } = this.layouts;
    flatten(observation, value, this.exchange.observations, this.row * observation.size, name);
    this.exchange.presence[this.row] = Presence.due;
    return true;
  }

  mask(mask: unknown, name = "mask"): void {
    const { action } = this.layouts;
    flattenMask(action, mask, this.exchange.masks, this.row * action.categories, name);
  }
}

/** One seat at a time is as a player alone, and all are paid. */
class InTurn extends Alone {
  constructor(
    layouts: Layouts,
    exchange: Exchange,
    private readonly first: number,
    private readonly players: number,
    private readonly currentPlayer: () => number,
  ) {
    super(layouts, exchange, first);
  }

  override pay(reward: unknown): void {
    const rewards = checkSlots("reward", reward, this.players, "player");
    for (let seat = 0; seat < this.players; seat++)
      this.exchange.rewards[this.first + seat] += checkReward(rewards[seat], seat);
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
    for (let seat = 0; seat < players; seat++) this.exchange.presence[first + seat] = Presence.waiting;
    super.observe(observation, ending);
    return false;
  }
}

/** Each slot that holds a character is as a player alone. */
class AtOnce implements Seating {
  /** `lived` is whether a character has acted in the slot in this episode. */
  private readonly slots: { alone: Alone; observation: string; mask: string; lived: boolean }[];

  constructor(
    layouts: Layouts,
    private readonly exchange: Exchange,
    private readonly first: number,
    agents: number,
  ) {
    this.slots = Array.from({ length: agents }, (_, seat) => ({
      alone: new Alone(layouts, exchange, first + seat),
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
        this.exchange.rewards[this.first + seat] += checkReward(rewards[seat], seat);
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
      if (empty) this.exchange.presence[this.first + seat] = Presence.absent;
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
    return this.exchange.presence[this.first + seat] === Presence.due;
  }
}
