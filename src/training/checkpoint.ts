// All that a run is between two updates, as plain data and as a file. `docs/run-folder.md` specifies it.
import * as z from "zod/mini";
import { isRecord } from "../base/errors.js";
import { toJson } from "../base/json.js";
import type { Backend, ResolvedOptions } from "../base/options.js";
import type { Arrays, Stateful } from "../base/stateful.js";
import { policyFrom, policyTensors } from "../policy/file.js";
import { damaged, type Tensors } from "../policy/safetensors.js";
import { seal, unseal } from "../policy/sealed.js";
import type { PolicyData } from "../policy/spec.js";
import type { InFlight } from "../rollout/in-flight.js";
import { upgradeVersion1 } from "./checkpoint-version-1.js";

const FORMAT = { noun: "checkpoint", version: 2 };

const count = z.int().check(z.gte(0));
const DESCRIPTION = z.object({
  policy: z.looseObject({}),
  options: z.custom<ResolvedOptions>(isRecord),
  backend: z.enum(["portable", "fma", "blas"]),
  code: z.optional(z.string()),
  episodes: z.array(
    z.object({
      episode: count,
      stream: z.array(z.int()).check(z.length(4)),
      length: count,
      return: z.number(),
      cast: z.optional(z.array(count)),
      recast: z.optional(z.boolean()),
      pending: z.optional(
        z.array(z.object({ seat: count, firstStep: count, discount: z.number(), row: z.array(z.number()) })),
      ),
    }),
  ),
});

export interface Checkpoint {
  readonly policy: PolicyData;
  /** In a run with a folder, the best policy that has been evaluated. */
  readonly best?: PolicyData;
  /** In a run with a folder, the fingerprint of the environment's code, if that came from a file or a name. */
  readonly code?: string;
  readonly options: ResolvedOptions;
  readonly backend: Backend;
  readonly arrays: Arrays;
  /** For each copy, in a run of fixed-length rollouts. */
  readonly inFlight: readonly InFlight[];
}

export function saveParts(parts: Record<string, Stateful | undefined>): Arrays {
  return Object.fromEntries(
    Object.entries(parts).flatMap(([part, owner]) =>
      Object.entries(owner?.save() ?? {}).map(([name, values]) => [`${part}.${name}`, values]),
    ),
  );
}

export function loadParts(parts: Record<string, Stateful | undefined>, arrays: Arrays): void {
  for (const [name, { length }] of Object.entries(saveParts(parts))) {
    if (arrays[name]?.length !== length) throw damaged(`"${name}" does not have ${length} numbers`);
  }
  for (const [part, owner] of Object.entries(parts)) owner?.load((name) => arrays[`${part}.${name}`]);
}

export function writeCheckpoint({ policy, best, code, options, backend, arrays, inFlight }: Checkpoint): Uint8Array {
  const tensors: Tensors = policyTensors(policy);
  for (const [name, tensor] of best ? policyTensors(best) : []) tensors.set(`best.${name}`, tensor);
  const add = (name: string, values: Arrays[string]): unknown => tensors.set(name, { shape: [values.length], values });
  for (const [name, values] of Object.entries(arrays)) add(`state.${name}`, values);
  const episodes = inFlight.map(({ actions, observation, memories, ...rest }, copy) => {
    add(`copy.${copy}.observation`, observation);
    if (actions) add(`copy.${copy}.actions`, actions);
    if (memories) add(`copy.${copy}.memories`, memories);
    return rest;
  });
  return seal(FORMAT, toJson({ policy: policy.spec, options, backend, code, episodes }), tensors);
}

export function readCheckpoint(bytes: Uint8Array): Checkpoint {
  const { version, spec, tensors } = unseal(FORMAT, bytes);
  const { policy, options, backend, code, episodes } = readDescription(spec);
  if (version === 1) upgradeVersion1(tensors);
  const under = (prefix: string): Tensors =>
    new Map(
      [...tensors].flatMap(([name, tensor]) => (name.startsWith(prefix) ? [[name.slice(prefix.length), tensor]] : [])),
    );
  const arrays = Object.fromEntries([...under("state.")].map(([name, { values }]) => [name, values]));
  const best = under("best.").size > 0 ? policyFrom(toJson(policy), under("best.")) : undefined;
  const inFlight = episodes.map((episode, copy) => ({
    ...episode,
    observation: Float64Array.from(tensors.get(`copy.${copy}.observation`)?.values ?? []),
    actions: tensors.get(`copy.${copy}.actions`)?.values as Float64Array | undefined,
    memories: tensors.get(`copy.${copy}.memories`)?.values as Float32Array | undefined,
  }));
  return { policy: policyFrom(toJson(policy), tensors), best, code, options, backend, arrays, inFlight };
}

function readDescription(text: string): z.infer<typeof DESCRIPTION> {
  try {
    return DESCRIPTION.parse(JSON.parse(text));
  } catch {
    throw damaged("its description is malformed");
  }
}
