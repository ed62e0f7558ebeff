// The real numbers of an observation as inputs of an ONNX graph.
import { numbersPerItem, type Part } from "../spaces/layout.js";
import { fieldOf } from "../spaces/values.js";
import type { OnnxContext } from "./operations.js";

/** The most rounding error that is accepted, in standard deviations of the number. */
const MAX_ERROR = 1e-2;

/** A part's share of the means or of the scales. */
function statisticsOf({ space, size, nvec, firstStatistic }: Part, all: Float32Array | Float64Array): Float64Array {
  const structured = space.type === "grid" || space.type === "image" || space.type === "entities";
  const count = structured ? numbersPerItem(space) : size - nvec.length;
  return Float64Array.from(all.subarray(firstStatistic, firstStatistic + count));
}

/** Whether the part has a number whose variation float32 cannot resolve, such as a Unix time. */
export function needsFloat64(part: Part, ...statistics: (Float32Array | Float64Array)[]): boolean {
  const [mean, scale] = statistics.map((all) => statisticsOf(part, all));
  // Rounding to float32 changes a number by up to 2⁻²⁴ of its size.
  return mean.some((one, index) => Math.abs(one) * 2 ** -24 * scale[index] > MAX_ERROR);
}

/**
 * Adds a part as an input of the shape `given`, and normalises it in the shape `shape`, whose last axis has the statistics.
 * An infinite `limit` means that observations are not normalised.
 */
export function normalizeInOnnx(
  part: Part,
  limit: number,
  { graph, tensor }: OnnxContext,
  given = [part.size],
  shape?: readonly number[],
): string {
  const statistics = [tensor("observation.mean").values, tensor("observation.scale").values];
  const [mean, scale] = statistics.map((all) => statisticsOf(part, all));
  const precise = needsFloat64(part, ...statistics);
  let value = graph.input(fieldOf(part, "observation"), precise ? "float64" : "float32", given);
  if (shape) value = graph.reshape(value, shape);
  if (precise) value = graph.cast(graph.apply("Sub", [value, graph.doubles(mean)]), "float32");
  else if (limit < Infinity) {
    // Many engines lack float64, so the mean is subtracted in two float32 parts, which keeps its digits.
    value = graph.apply("Sub", [value, graph.floats(mean)]);
    value = graph.apply("Sub", [value, graph.floats(mean.map((one) => one - Math.fround(one)))]);
  }
  if (scale.some((one) => one !== 1)) value = graph.apply("Mul", [value, graph.floats(scale)]);
  return limit < Infinity ? graph.apply("Clip", [value, graph.floats([-limit], []), graph.floats([limit], [])]) : value;
}
