import type { PolicyData } from "../policy/spec.js";
import { Layout, type Part } from "../spaces/layout.js";

/** Rounding to float32 changes a number by up to this share of its size. */
const FLOAT32_ERROR = 2 ** -24;
/** In standard deviations of the number. */
const MOST_ERROR = 1e-2;

/** The parts of the observation with a number whose spread float32 cannot resolve, such as a Unix time. */
export function partsNeedingFloat64({ spec, mean, scale }: PolicyData): Part[] {
  return new Layout(spec.observationSpace).parts.filter(({ offset, size }) =>
    mean
      .subarray(offset, offset + size)
      .some((centre, index) => Math.abs(centre) * FLOAT32_ERROR * scale[offset + index] > MOST_ERROR),
  );
}
