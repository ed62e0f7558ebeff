/** Named arrays, each of which belongs to one part of a run. */
export type Arrays = Record<string, Float32Array | Float64Array>;

/** A part of a run whose state is some arrays. */
export interface Stateful {
  save(): Arrays;
  /** Undoes `save`. */
  load(take: Take): void;
}

/** Gives a stored array, which has been checked to be as long as the one that `save` gives. */
export type Take = (name: string) => Arrays[string];
