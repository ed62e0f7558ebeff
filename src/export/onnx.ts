// A policy as an ONNX graph from raw observations to greedy actions. It follows the steps of `docs/policy-file.md`.
import { toJson } from "../base/json.js";
import { Graph } from "../formats/onnx-graph.js";
import type { StoredTensor } from "../formats/safetensors.js";
import { shapeOf, startsOf } from "../network/layers/flat-input.js";
import { operationsOf } from "../network/layers/index.js";
import { describeActor } from "../policy/actor.js";
import { policyTensors } from "../policy/file.js";
import type { ActionScaling } from "../policy/gaussian.js";
import type { PolicyData } from "../policy/spec.js";
import type { Part } from "../spaces/layout.js";
import { fieldOf } from "../spaces/values.js";

export function writeOnnx(policy: PolicyData): Uint8Array {
  const { observationSpace, actionSpace, actionRepeat, masked } = policy.spec;
  const { network, output, gaussian, layouts } = describeActor(policy.spec);
  const tensors = policyTensors(policy);
  const graph = new Graph();
  const context = { graph, names: new Map(), tensor: (name: string) => tensors.get(name) as StoredTensor };
  for (const layer of network.layers) operationsOf(layer).toOnnx(layer, context);

  const { action } = layouts;
  let outputs: string = context.names.get(output);
  if (output.rowsPerSample > 1) outputs = graph.reshape(outputs, [action.categoryCount]);
  for (const part of action.parts) {
    const { space, size } = part;
    const name = fieldOf(part, "action");
    if (space.type === "box") {
      const means = meansOf(graph, part, outputs, gaussian.scaling);
      graph.output(name, space.integer ? rounded(graph, means) : means, space.integer ? "int64" : "float32", [size]);
    } else {
      const logits = graph.slice(outputs, action.continuousSize + part.firstCategory, part.categoryCount);
      const indices = choicesOf(graph, part, masked ? applyMask(graph, part, logits) : logits);
      const choices = pointsToList(part) ? lastAsMinusOne(graph, part, indices) : indices;
      graph.output(
        name,
        graph.apply("Add", [choices, graph.int64s(startsOf(part), shapeOf(part))]),
        "int64",
        shapeOf(part),
      );
    }
  }
  return graph.toBytes({
    observationSpace: toJson(observationSpace),
    actionSpace: toJson(actionSpace),
    actionRepeat: `${actionRepeat}`,
  });
}

/** A half goes up, as it does in the runtime. ONNX's Round would take it to the even neighbour. */
function rounded(graph: Graph, value: string): string {
  return graph.cast(graph.apply("Floor", [graph.apply("Add", [value, graph.floats([0.5], [])])]), "int64");
}

function meansOf(graph: Graph, { offset, size }: Part, outputs: string, scaling: ActionScaling): string {
  const { low, high, centre, radius } = scaling;
  const steps = Object.entries({ Mul: radius, Add: centre, Max: low, Min: high });
  return steps.reduce(
    (value, [operator, all]) => graph.apply(operator, [value, graph.floats(all.slice(offset, offset + size))]),
    graph.slice(outputs, offset, size),
  );
}

function applyMask(graph: Graph, part: Part, logits: string): string {
  const size = part.categoryCount - Number(pointsToList(part));
  const mask = graph.input(fieldOf(part, "mask"), "bool", [size]);
  if (!pointsToList(part)) return graph.where(mask, logits, -Infinity);
  return graph.concat([graph.where(mask, graph.slice(logits, 0, size), -Infinity), graph.slice(logits, size, 1)]);
}

function pointsToList({ target }: Part): boolean {
  return target?.space.type === "entities";
}

/** The last choice of a pointer to a list stands for −1. */
function lastAsMinusOne(graph: Graph, { categoryCount }: Part, index: string): string {
  const isLast = graph.apply("Equal", [index, graph.int64s([categoryCount - 1], [])]);
  return graph.apply("Where", [isLast, graph.int64s([-1], []), index]);
}

/** The index of the largest logit, for each of the part's choices. */
function choicesOf(graph: Graph, part: Part, logits: string): string {
  const { nvec } = part;
  if (shapeOf(part).length === 0) return graph.apply("ArgMax", [logits], { axis: 1, keepdims: 0 });
  if (nvec.every((count) => count === nvec[0])) {
    return graph.apply("ArgMax", [graph.reshape(logits, [nvec.length, nvec[0]])], { axis: 2, keepdims: 0 });
  }
  let first = 0;
  const picks = nvec.map((count) => {
    first += count;
    return graph.apply("ArgMax", [graph.slice(logits, first - count, count)], { axis: 1, keepdims: 1 });
  });
  return graph.concat(picks);
}
