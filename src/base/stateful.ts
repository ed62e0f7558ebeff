import { damaged } from "./errors.js";

/** Named arrays, each of which belongs to one part of a run. */
export type StateDict = Record<string, Float32Array | Float64Array>;

/** A part of a run whose state is some arrays. */
export interface Stateful {
  save(): StateDict;
  /** Undoes `save`. */
  load(read: StateReader): void;
}

/** Gives a stored array, which has been checked to be as long as the one that `save` gives. */
export type StateReader = (name: string) => StateDict[string];

export function saveParts(parts: Record<string, Stateful | undefined>): StateDict {
  return Object.fromEntries(
    Object.entries(parts).flatMap(([part, owner]) =>
      Object.entries(owner?.save() ?? {}).map(([name, values]) => [`${part}.${name}`, values]),
    ),
  );
}

export function loadParts(parts: Record<string, Stateful | undefined>, arrays: StateDict): void {
  for (const [name, { length }] of Object.entries(saveParts(parts))) {
    if (arrays[name]?.length !== length) throw damaged(`"${name}" does not have ${length} numbers`);
  }
  for (const [part, owner] of Object.entries(parts)) owner?.load((name) => arrays[`${part}.${name}`]);
}
