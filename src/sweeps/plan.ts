// Validates a sweep's configuration, and expands it into a list of candidates, each of which is a set of options.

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
import { parseOptions, parseSettings, parseValue } from "../options/parse.js";
import { optionEntries, seedType } from "../options/table.js";
import { mergeOptions, resolveOptions } from "../training/resolve-options.js";

type Distribution<Value = unknown> =
  { uniform: readonly [number, number] } | { logUniform: readonly [number, number] } | { choice: readonly Value[] };

export interface SweepConfig {
  /** The options that all trials share. */
  options: Options;
  /** Every combination of these values is tried. */
  grid: { [Name in keyof Options]?: readonly Options[Name][] };
  /** The distributions from which `samples` random sets of options are drawn. */
  random: { [Name in keyof Options]?: Distribution<Options[Name]> };
  samples: number;
  /** A list of seeds, or a count n that stands for the seeds 1 to n. */
  seeds: number | readonly number[];
  /** How many episodes each trial's final policy is evaluated on. */
  episodes: number;
  greedy: boolean;
}

export interface Candidate {
  /** The options that come from `grid` and `random`. */
  readonly varied: Options;
  /** The shared options, overridden by `varied`. */
  readonly options: Options;
  readonly resolved: ResolvedOptions;
}

export interface SweepPlan extends Pick<SweepConfig, "episodes" | "greedy"> {
  readonly candidates: readonly Candidate[];
  readonly seeds: readonly number[];
}

const TRIAL_LIMIT = 10_000;
const crc32 = checksumOf(0xedb88320);

/** Throws if any candidate has an invalid option, so that no trial of a faulty sweep starts. */
export function planSweep(given: Partial<SweepConfig>, env: EnvDefinition, occupancy?: Occupancy): SweepPlan {
  const search = parseSettings<SweepConfig>("sweep field", given, {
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
  const duplicate = names.find((name, index) => names.indexOf(name) < index);
  if (duplicate) throw new UsageError(`Option ${duplicate} is in both grid and random.`);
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
  const candidates = combinations.map((one) => candidateOf(options, parseOptions(one), env, occupancy));
  const distinct = new Map(candidates.map((candidate) => [JSON.stringify(candidate.resolved), candidate]));
  return { candidates: [...distinct.values()], seeds, episodes: search.episodes, greedy: search.greedy };
}

export function describeOptions(options: Options): string {
  const parts = Object.entries(options).map(([name, value]) => `${name} ${formatOption(value)}`);
  return parts.join(", ") || "the base options";
}

function candidateOf(base: Options, varied: Options, env: EnvDefinition, occupancy: Occupancy | undefined): Candidate {
  try {
    const options = mergeOptions(base, varied);
    return { varied, options, resolved: resolveOptions(options, env, { occupancy }) };
  } catch (error) {
    throw new UsageError(`With ${describeOptions(varied)}: ${messageOf(error)}`);
  }
}

/** A YAML key with no value is read as "" or null, and counts as an empty record. */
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

/** The value depends only on the option's name and the sample's index, so raising `samples` keeps earlier candidates. */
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
  // An option that rejects the fractional value takes whole numbers.
  return optionEntries[name].type.schema.safeParse(value).success ? value : Math.round(value);
}
