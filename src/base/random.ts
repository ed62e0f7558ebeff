import { logarithm } from "./logarithm.js";

/** A seeded source of random numbers. Calling it gives a number that is uniform on [0, 1). */
export interface Random {
  (): number;
  /** A whole number from 0 to `count − 1`. */
  int(count: number): number;
  uniform(low: number, high: number): number;
  /** Normal, by default with mean 0 and standard deviation 1. */
  normal(mean?: number, std?: number): number;
}

/** Labels for `deriveSeed`. Each use of a seed has its own label, so that no two random streams coincide. */
export enum Purpose {
  weights = 1,
  shuffling = 2,
  creation = 3,
  training = 4,
  evaluation = 5,
  environment = 6,
  actions = 7,
  bestPolicy = 8,
  rating = 9,
}

const WORD = 0x1_0000_0000;

/** Scrambles 32 bits, so that each bit of the input flips about half of the output (MurmurHash3's last step). */
function scramble(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}

/** Derives a 53-bit seed that is unrelated to `seed`, and differs for each `label`. Both must be whole numbers. */
export function deriveSeed(seed: number, label: number): number {
  const first = scramble(scramble(seed ^ 0x9e3779b9) + Math.floor(seed / WORD));
  const second = scramble(scramble(label ^ 0x7f4a7c15) + Math.floor(label / WORD) + first);
  const third = scramble(second + Math.imul(first, 0x9e3779b1) + scramble(Math.floor(seed / WORD)));
  return (third >>> 11) * WORD + (second >>> 0);
}

/** The xoshiro128** generator of Blackman and Vigna, which can be reseeded in place. */
export class RandomGenerator {
  readonly state = new Int32Array(4);

  constructor(seed: number) {
    this.reseed(seed);
  }

  reseed(seed: number): void {
    const { state } = this;
    let word = Math.floor(seed / WORD);
    for (let index = 0; index < 4; index++) {
      word = scramble(scramble(word + 0x9e3779b9) ^ seed);
      state[index] = word + Math.imul(index, Math.floor(seed / WORD) + 0x7f4a7c15);
    }
  }

  /** Uniform on [0, 1), with all 53 bits. */
  next(): number {
    return ((this.word() >>> 5) * 0x400_0000 + (this.word() >>> 6)) / 0x20_0000_0000_0000;
  }

  /** Marsaglia's polar method, which needs no cosine. */
  normal(): number {
    for (;;) {
      const x = 2 * this.next() - 1;
      const y = 2 * this.next() - 1;
      const square = x * x + y * y;
      if (square > 0 && square < 1) return x * Math.sqrt((-2 * logarithm(square)) / square);
    }
  }

  /** 32 random bits. */
  word(): number {
    const { state } = this;
    const fivefold = Math.imul(state[1], 5);
    const shifted = state[1] << 9;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = (state[3] << 11) | (state[3] >>> 21);
    return Math.imul((fivefold << 7) | (fivefold >>> 25), 9);
  }
}

/** A generator, with the interface that users get. The runtime is smaller without that. */
export class RandomStream extends RandomGenerator {
  readonly random: Random = Object.assign(() => this.next(), {
    int: (count: number) => Math.floor(this.next() * count),
    uniform: (low: number, high: number) => low + (high - low) * this.next(),
    normal: (mean = 0, std = 1) => mean + std * this.normal(),
  });
}

/** Fisher–Yates, in place. */
export function shuffle(items: Int32Array, stream: RandomStream): void {
  for (let last = items.length - 1; last > 0; last--) {
    const other = (((stream.word() >>> 0) / WORD) * (last + 1)) | 0;
    const held = items[last];
    items[last] = items[other];
    items[other] = held;
  }
}
