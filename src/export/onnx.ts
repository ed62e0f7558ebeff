// A policy as an ONNX graph from raw observations to greedy actions. It follows the steps of `docs/policy-file.md`.
import { toJson } from "../base/json.js";
import { Graph, Type } from "../formats/onnx-graph.js";
import type { StoredTensor } from "../formats/safetensors.js";
import { NORMALIZED_LIMIT } from "../policy/encoder.js";
import { policyTensors } from "../policy/file.js";
import { actionScaling } from "../policy/gaussian.js";
import { actorShape, type PolicyData } from "../policy/spec.js";
import { type Layouts, layOut, type Part } from "../spaces/layout.js";
import { fieldOf, startOf } from "../spaces/values.js";
import { partsNeedingFloat64 } from "./precision.js";

export function writeOnnx(policy: PolicyData): Uint8Array {
  const { spec } = policy;
  const layouts = layOut(spec);
  const tensors = policyTensors(policy);
  const graph = new Graph();
  const stored = (name: string): string => {
    const { values, shape } = tensors.get(name) as StoredTensor;
    return graph.floats(values, shape);
  };

  // The first layer is a sum over the observation's parts, so no one-hot vector or joined row is ever built.
  const firstWeights = tensors.get("actor.0.weight") as StoredTensor;
  const terms = layouts.observation.parts.map((part) => {
    const term = firstTerm(graph, part, policy, layouts, firstWeights);
    return layouts.observation.features && part.space.type !== "actionFeatures"
      ? graph.apply("Unsqueeze", [term, graph.wholes([1])])
      : term;
  });
  let value = terms.reduce((sum, term) => graph.apply("Add", [sum, term]));
  const withBias = (sum: string, layer: number): string =>
    spec.bias ? graph.apply("Add", [sum, stored(`actor.${layer}.bias`)]) : sum;
  const through = (input: string, layer: number): string =>
    withBias(graph.apply("MatMul", [input, stored(`actor.${layer}.weight`)]), layer);
  value = withBias(value, 0);
  for (let layer = 1; layer <= spec.hidden.length; layer++)
    value = through(graph.apply(spec.activation === "tanh" ? "Tanh" : "Relu", [value]), layer);
  let memory: string | undefined;
  if (spec.memory) {
    const before = graph.input("memory", Type.float, [spec.memory]);
    memory = gate(graph, value, through(before, spec.hidden.length + 1), before, spec.memory);
    value = through(memory, spec.hidden.length + 2);
  }
  if (layouts.observation.features) value = graph.reshape(value, [layouts.action.categoryCount]);

  for (const part of layouts.action.parts) {
    const name = fieldOf(part, "action");
    if (part.space.type !== "box") {
      const choices = choicesOf(graph, part, value, policy, layouts);
      const starts = graph.wholes(startsOf(part), shapeOf(part));
      graph.output(name, graph.apply("Add", [choices, starts]), Type.whole, shapeOf(part));
      continue;
    }
    const means = meansOf(graph, part, value, policy, layouts);
    if (part.space.integer) graph.output(name, rounded(graph, means), Type.whole, [part.size]);
    else graph.output(name, means, Type.float, [part.size]);
  }
  if (memory) graph.output("nextMemory", memory, Type.float, [spec.memory as number]);
  const { observationSpace, actionSpace, actionRepeat } = spec;
  return graph.toBytes({
    observationSpace: toJson(observationSpace),
    actionSpace: toJson(actionSpace),
    actionRepeat: `${actionRepeat}`,
  });
}

/** One step of the GRU, in plain operators, which more engines have than ONNX's own. */
function gate(graph: Graph, fromInput: string, fromState: string, before: string, size: number): string {
  const run = (value: string, index: number): string => graph.slice(value, index * size, size);
  const gates = graph.apply("Sigmoid", [graph.apply("Add", [fromInput, fromState])]);
  const recalled = graph.apply("Mul", [run(gates, 0), run(fromState, 2)]);
  const candidate = graph.apply("Tanh", [graph.apply("Add", [run(fromInput, 2), recalled])]);
  return graph.apply("Add", [candidate, graph.apply("Mul", [run(gates, 1), graph.apply("Sub", [before, candidate])])]);
}

function shapeOf({ space, size }: Part): number[] {
  return space.type === "discrete" ? [] : [size];
}

/** The first value of each of a part's choices. */
function startsOf({ space, nvec }: Part): number[] {
  return space.type === "discrete" ? [space.start] : nvec.map((_, index) => startOf(space, index));
}

/** A half goes up, as it does in the runtime. ONNX's Round would take it to the even neighbour. */
function rounded(graph: Graph, value: string): string {
  const floor = graph.apply("Floor", [graph.apply("Add", [value, graph.floats([0.5], [])])]);
  return graph.apply("Cast", [floor], { to: Type.whole });
}

/** One part's inputs times its rows of the first layer's weights. */
function firstTerm(graph: Graph, part: Part, policy: PolicyData, layouts: Layouts, weights: StoredTensor): string {
  const { spec, mean, scale } = policy;
  const { space, offset, size, nvec } = part;
  const width = weights.shape[1];
  const rows = (first: number, count: number): string =>
    graph.floats(weights.values.subarray(first * width, (first + count) * width), [count, width]);
  const precise = partsNeedingFloat64(policy).some((other) => other.offset === offset);
  const type = nvec.length > 0 ? Type.whole : precise ? Type.double : Type.float;
  const input = graph.input(fieldOf(part, "observation"), type, shapeOf(part));

  if (nvec.length > 0) {
    const starts = startsOf(part);
    let next = 0;
    const firsts = nvec.map((count, index) => {
      next += count;
      return next - count - starts[index];
    });
    const indices = graph.apply("Add", [graph.reshape(input, [size]), graph.wholes(firsts)]);
    const picked = graph.apply("Gather", [
      rows(actorShape(spec, layouts).numbers + part.firstCategory, part.categoryCount),
      indices,
    ]);
    return graph.apply("ReduceSum", [picked, graph.wholes([1])], { keepdims: 0 });
  }

  let numbers = input;
  if (spec.normalizeObservations) {
    const own = mean.subarray(offset, offset + size);
    if (precise) numbers = graph.apply("Cast", [graph.apply("Sub", [numbers, graph.doubles(own)])], { to: Type.float });
    else {
      // Many engines lack float64. The mean in two parts keeps its digits all the same.
      numbers = graph.apply("Sub", [numbers, graph.floats(own)]);
      numbers = graph.apply("Sub", [numbers, graph.floats(own.map((value) => value - Math.fround(value)))]);
    }
    numbers = graph.apply("Mul", [numbers, graph.floats(scale.subarray(offset, offset + size))]);
    numbers = graph.apply("Clip", [
      numbers,
      graph.floats([-NORMALIZED_LIMIT], []),
      graph.floats([NORMALIZED_LIMIT], []),
    ]);
  }
  if (space.type !== "actionFeatures") return graph.apply("MatMul", [numbers, rows(offset, size)]);
  return graph.apply("MatMul", [graph.reshape(numbers, [space.actions, space.features]), rows(offset, space.features)]);
}

function meansOf(
  graph: Graph,
  { offset, size }: Part,
  outputs: string,
  { spec }: PolicyData,
  { action }: Layouts,
): string {
  const { low, high, centre, radius } = actionScaling(action, spec.scaleActions);
  const steps = Object.entries({ Mul: radius, Add: centre, Max: low, Min: high });
  return steps.reduce(
    (value, [operator, all]) => graph.apply(operator, [value, graph.floats(all.slice(offset, offset + size))]),
    graph.slice(outputs, offset, size),
  );
}

function choicesOf(graph: Graph, part: Part, outputs: string, { spec }: PolicyData, { action }: Layouts): string {
  const { space, nvec, categoryCount } = part;
  let logits = graph.slice(outputs, action.continuousSize + part.firstCategory, categoryCount);
  if (spec.masked)
    logits = graph.apply("Where", [
      graph.input(fieldOf(part, "mask"), Type.flag, [categoryCount]),
      logits,
      graph.floats([-Infinity], []),
    ]);
  if (space.type === "discrete") return graph.apply("ArgMax", [logits], { axis: 1, keepdims: 0 });
  if (nvec.every((count) => count === nvec[0])) {
    return graph.apply("ArgMax", [graph.reshape(logits, [nvec.length, nvec[0]])], { axis: 2, keepdims: 0 });
  }
  let first = 0;
  const picks = nvec.map((count) => {
    first += count;
    return graph.apply("ArgMax", [graph.slice(logits, first - count, count)], { axis: 1, keepdims: 1 });
  });
  return graph.apply("Concat", picks, { axis: 1 });
}
