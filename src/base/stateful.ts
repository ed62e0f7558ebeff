import { damaged } from "./errors.js";

/** Arrays by name, as a checkpoint stores them. */
export type StateDict = Record<string, Float32Array | Float64Array>;

/** A part of a run that can save its state as arrays, and load it again. */
export interface Stateful {
  save(): StateDict;
  load(read: StateReader): void;
}

/** Returns a stored array by name. Its length has been checked against that of the array that `save` returns. */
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
