import { needsFloat64 } from "../network/layers/encoder.js";
import type { PolicyData } from "../policy/spec.js";
import { Layout, type Part } from "../spaces/layout.js";

/** The parts of the observation that an ONNX model takes as float64. */
export function partsNeedingFloat64({ spec, mean, scale }: PolicyData): Part[] {
  return new Layout(spec.observationSpace).parts.filter((part) => needsFloat64(part, mean, scale));
}
