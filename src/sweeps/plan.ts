// What a sweep is to try: its description, checked and spelt out as a list of candidates.

import { isRecord, messageOf, mustBe, UsageError } from "../base/errors.js";
import { formatOption } from "../base/format.js";
import { logarithm } from "../base/logarithm.js";
import { deriveSeed, RandomStream } from "../base/random.js";
import { didYouMean, refuseUnknownKeys } from "../base/spelling.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { Occupancy } from "../evaluation/probes.js";
import { checksumOf } from "../formats/checksum.js";
import { anyNumber, flag, listOf, whole } from "../options/option-types.js";
import type { Options, ResolvedOptions } from "../options/options.js";
import { optionEntries, parseOptions, parseSettings, parseValue, seedType } from "../options/schema.js";
import { overlay, resolveOptions } from "../training/resolve-options.js";

type Distribution<Value = unknown> =
  { uniform: readonly [number, number] } | { logUniform: readonly [number, number] } | { choice: readonly Value[] };

export interface Search {
  /** What every trial has. */
  options: Options;
  /** Every combination of these is tried. */
  grid: { [Name in keyof Options]?: readonly Options[Name][] };
  /** Each of `samples` candidates draws these afresh. */
  random: { [Name in keyof Options]?: Distribution<Options[Name]> };
  samples: number;
  /** How many, from 1 on, or which. */
  seeds: number | readonly number[];
  /** How each trial's last policy is scored. */
  episodes: number;
  greedy: boolean;
}

export interface Candidate {
  /** What sets it apart, and that together with the sweep's own options. */
  readonly varied: Options;
  readonly options: Options;
  readonly resolved: ResolvedOptions;
}

export interface SearchPlan extends Pick<Search, "episodes" | "greedy"> {
  readonly candidates: readonly Candidate[];
  readonly seeds: readonly number[];
}

const TRIAL_LIMIT = 10_000;
const crc32 = checksumOf(0xedb88320);

/** Refuses the whole search if any candidate has a wrong option. */
export function planSearch(given: Partial<Search>, env: EnvDefinition, crowd?: Occupancy): SearchPlan {
  const search = parseSettings<Search>("sweep field", given, {
    options: [undefined, {}],
    grid: [undefined, {}],
    random: [undefined, {}],
    samples: [whole(1, TRIAL_LIMIT), 20],
    seeds: [undefined, 3],
    episodes: [whole(1, 1e6), 100],
    greedy: [flag, false],
  });
  const [base, grid, random] = (["options", "grid", "random"] as const).map((field) => entriesOf(field, search[field]));
  const names = [...grid, ...random].map(([name]) => name);
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice) throw new UsageError(`Option ${twice} is in both grid and random.`);
  if (given.samples !== undefined && random.length === 0)
    throw new UsageError("samples would have no effect: there is no random.");

  const seeds = readSeeds(search.seeds);
  const axes = grid.map(([name, values]) => choicesOf(`grid.${name}`, values).map((value) => ({ [name]: value })));
  const samples = random.length > 0 ? search.samples : 1;
  const trials = axes.reduce((count, axis) => count * axis.length, samples * seeds.length);
  if (trials > TRIAL_LIMIT) throw new UsageError(`The sweep has ${trials} trials, and the limit is ${TRIAL_LIMIT}.`);

  const draws = Array.from({ length: samples }, (_, sample) =>
    Object.fromEntries(random.map(([name, from]) => [name, draw(name, from, sample)])),
  );
  const combinations = axes.reduce(
    (partial, axis) => partial.flatMap((one) => axis.map((value) => ({ ...one, ...value }))),
    draws,
  );
  const options = parseOptions(Object.fromEntries(base));
  const candidates = combinations.map((one) => candidateOf(options, parseOptions(one), env, crowd));
  const distinct = new Map(candidates.map((candidate) => [JSON.stringify(candidate.resolved), candidate]));
  return { candidates: [...distinct.values()], seeds, episodes: search.episodes, greedy: search.greedy };
}

export function describeOptions(options: Options): string {
  return (
    Object.entries(options)
      .map(([name, value]) => `${name} ${formatOption(value)}`)
      .join(", ") || "the base options"
  );
}

function candidateOf(base: Options, varied: Options, env: EnvDefinition, crowd: Occupancy | undefined): Candidate {
  try {
    const options = overlay(base, varied);
    return { varied, options, resolved: resolveOptions(options, env, { crowd }) };
  } catch (error) {
    throw new UsageError(`With ${describeOptions(varied)}: ${messageOf(error)}`);
  }
}

/** A heading with nothing under it is empty. */
function entriesOf(field: string, record: unknown): [keyof Options, unknown][] {
  if (record === "" || record === null) return [];
  if (!isRecord(record)) throw new UsageError(mustBe(field, record, "a record whose keys are options"));
  if ("seed" in record)
    throw new UsageError(`${field}.seed would have no effect: a sweep's seeds are its field seeds.`);
  const unknown = Object.keys(record).find((name) => !Object.hasOwn(optionEntries, name));
  if (unknown !== undefined) {
    const hint =
      didYouMean(unknown, Object.keys(optionEntries)) ||
      " An environment's own go in envOptions, and cannot be varied.";
    throw new UsageError(`Unknown option "${unknown}" in ${field}.${hint}`);
  }
  return Object.entries(record) as [keyof Options, unknown][];
}

function readSeeds(given: unknown): number[] {
  if (!Array.isArray(given))
    return Array.from({ length: parseValue<number>("seeds", whole(1, TRIAL_LIMIT), given) }, (_, index) => index + 1);
  return [...new Set(choicesOf("seeds", given).map((seed) => parseValue<number>("seeds", seedType, seed)))];
}

function choicesOf(field: string, values: unknown): unknown[] {
  if (Array.isArray(values) && values.length > 0) return values;
  throw new UsageError(mustBe(field, values, "a list of one or more values, such as [1, 2]"));
}

/** A draw depends only on its option and its number, so a search that is made larger keeps its earlier candidates. */
function draw(name: keyof Options, distribution: unknown, sample: number): unknown {
  const field = `random.${name}`;
  if (!isRecord(distribution) || Object.keys(distribution).length !== 1)
    throw new UsageError(
      mustBe(field, distribution, "{ uniform: [low, high] }, { logUniform: [low, high] } or { choice: [a, b] }"),
    );
  const [[typed, given]] = Object.entries(distribution);
  const kind = typed.replace(/^log[-_]?uniform$/i, "logUniform");
  refuseUnknownKeys({ [kind]: given }, ["uniform", "logUniform", "choice"], "distribution");
  const { random } = new RandomStream(deriveSeed(crc32(new TextEncoder().encode(name)), sample));
  if (kind === "choice") {
    const choices = choicesOf(field, given).map((value) => parseOptions({ [name]: value })[name]);
    return choices[random.int(choices.length)];
  }
  const [low, high] = parseValue<number[]>(field, listOf(anyNumber, 2, "[low, high]", ""), given);
  if (!(low < high && (kind === "uniform" || low > 0)))
    throw new UsageError(
      mustBe(field, [low, high], `[low, high], with low below high${kind === "uniform" ? "" : " and above 0"}`),
    );
  for (const end of [low, high]) parseOptions({ [name]: end });
  const drawn =
    kind === "uniform" ? random.uniform(low, high) : Math.exp(random.uniform(logarithm(low), logarithm(high)));
  const value = Math.max(low, Math.min(high, Number(drawn.toPrecision(4))));
  // An option that takes no fraction is a count.
  return optionEntries[name].kind.schema.safeParse(value).success ? value : Math.round(value);
}
