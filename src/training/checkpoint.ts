// A run's full state between two updates, as plain data and as a file. `docs/run-folder.md` specifies it.
import * as z from "zod/mini";
import { damaged, isRecord } from "../base/errors.js";
import { toJson } from "../base/json.js";
import type { StateDict } from "../base/stateful.js";
import { readChecksummed, writeChecksummed } from "../formats/checksummed-file.js";
import type { Tensors } from "../formats/safetensors.js";
import type { Backend, ResolvedOptions } from "../options/options.js";
import { policyFrom, policyTensors } from "../policy/file.js";
import type { PolicyData } from "../policy/spec.js";
import type { InFlight } from "../rollout/in-flight.js";
import { upgradeVersion1 } from "./checkpoint-version-1.js";

const FORMAT = { noun: "checkpoint", version: 2 };

const count = z.int().check(z.gte(0));
const DESCRIPTION = z.object({
  policy: z.looseObject({}),
  options: z.custom<ResolvedOptions>(isRecord),
  backend: z.enum(["portable", "fma", "native", "blas"]),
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
  readonly arrays: StateDict;
  /** For each copy, in a run of fixed-length rollouts. */
  readonly inFlight: readonly InFlight[];
}

export function writeCheckpoint({ policy, best, code, options, backend, arrays, inFlight }: Checkpoint): Uint8Array {
  const tensors: Tensors = policyTensors(policy);
  for (const [name, tensor] of best ? policyTensors(best) : []) tensors.set(`best.${name}`, tensor);
  const add = (name: string, values: StateDict[string]): unknown =>
    tensors.set(name, { shape: [values.length], values });
  for (const [name, values] of Object.entries(arrays)) add(`state.${name}`, values);
  const episodes = inFlight.map(({ actions, observation, hiddenStates, ...rest }, copy) => {
    add(`copy.${copy}.observation`, observation);
    if (actions) add(`copy.${copy}.actions`, actions);
    if (hiddenStates) add(`copy.${copy}.memories`, hiddenStates);
    const { seatPlayers, reassigned, pending, ...position } = rest;
    return { ...position, cast: seatPlayers, recast: reassigned, pending };
  });
  return writeChecksummed(FORMAT, toJson({ policy: policy.spec, options, backend, code, episodes }), tensors);
}

export function readCheckpoint(bytes: Uint8Array): Checkpoint {
  const { version, spec, tensors } = readChecksummed(FORMAT, bytes);
  const { policy, options, backend, code, episodes } = readDescription(spec);
  if (version === 1) upgradeVersion1(tensors);
  const under = (prefix: string): Tensors =>
    new Map(
      [...tensors].flatMap(([name, tensor]) => (name.startsWith(prefix) ? [[name.slice(prefix.length), tensor]] : [])),
    );
  const arrays = Object.fromEntries([...under("state.")].map(([name, { values }]) => [name, values]));
  const best = under("best.").size > 0 ? policyFrom(toJson(policy), under("best.")) : undefined;
  const inFlight = episodes.map(({ cast, recast, ...episode }, copy) => ({
    ...episode,
    seatPlayers: cast,
    reassigned: recast,
    observation: Float64Array.from(tensors.get(`copy.${copy}.observation`)?.values ?? []),
    actions: tensors.get(`copy.${copy}.actions`)?.values as Float64Array | undefined,
    hiddenStates: tensors.get(`copy.${copy}.memories`)?.values as Float32Array | undefined,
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
