// The policy file, which `docs/policy-file.md` specifies.
import { damaged, messageOf } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { readChecksummed, writeChecksummed } from "../formats/checksummed-file.js";
import { elementCount, type StoredTensor, type Tensors } from "../formats/safetensors.js";
import { parameterCount } from "../network/parameters.js";
import { Layout } from "../spaces/layout.js";
import { checkSpace } from "../spaces/spaces.js";
import { describeActor } from "./actor.js";
import type { PolicyData, PolicySpec } from "./spec.js";

const FORMAT = { noun: "policy", version: 1 };

export function writePolicy(policy: PolicyData): Uint8Array<ArrayBuffer> {
  return writeChecksummed(FORMAT, toJson(policy.spec), policyTensors(policy));
}

export function readPolicy(bytes: Uint8Array): PolicyData {
  const { spec, tensors } = readChecksummed(FORMAT, bytes);
  return policyFrom(spec, tensors);
}

export function policyTensors({ spec, parameters, mean, scale, critic }: PolicyData): Tensors {
  const tensors: Tensors = new Map();
  for (const [group, vectors] of Object.entries({ observation: { mean, scale }, critic })) {
    for (const [name, values] of Object.entries(vectors ?? {}))
      tensors.set(`${group}.${name}`, { shape: [values.length], values });
  }
  let at = 0;
  for (const { name, shape } of describeActor(spec).network.parameters) {
    tensors.set(name, { shape, values: parameters.subarray(at, at + elementCount(shape)) });
    at += elementCount(shape);
  }
  return tensors;
}

export function policyFrom(text: string, stored: Tensors): PolicyData {
  const spec = readSpec(text);
  const { layouts, network } = describeActor(spec);
  const read = (name: string, shape: readonly number[]): StoredTensor["values"] => {
    const tensor = stored.get(name);
    if (tensor && `${tensor.shape}` === `${shape}` && tensor.values.every(Number.isFinite)) return tensor.values;
    throw damaged(`"${name}" is not a finite tensor of shape [${shape}]`);
  };
  const tensors = network.parameters;
  const pieces = tensors.map(({ name, shape }) => read(name, shape));
  const parameters = new Float32Array(parameterCount(tensors));
  let at = 0;
  for (const piece of pieces) {
    parameters.set(piece, at);
    at += piece.length;
  }
  const [mean, scale] = ["mean", "scale"].map((name) =>
    Float64Array.from(read(`observation.${name}`, [layouts.observation.statisticCount])),
  );
  const shape = (stored.get("critic.parameters") ?? stored.get("critic.units"))?.shape;
  const critic = shape && { parameters: read("critic.parameters", shape), units: read("critic.units", [2]) };
  return { spec, parameters, mean, scale, critic };
}

function readSpec(text: string): PolicySpec {
  try {
    const spec: PolicySpec = JSON.parse(text);
    const observationSpace = checkSpace(spec.observationSpace, "observationSpace");
    const { hidden, memory = 1, channels = 0, convolutions = -1, frames = 0, entityHidden = [], attention = -1 } = spec;
    // Each of these must be a whole number from 1 on. Channels and features come in vectors of four.
    const encoderCounts = {
      grid: [channels / 4, convolutions + 1, 65 - convolutions],
      image: [channels / 4, frames],
      entities: [entityHidden.length, ...entityHidden.map((width) => width / 4), attention + 1],
    };
    const counts = [
      ...hidden,
      memory,
      ...new Layout(observationSpace).structured.flatMap(({ space }) => encoderCounts[space.type]),
    ];
    const known =
      ["tanh", "relu"].includes(spec.activation) && counts.every((count) => Number.isInteger(count) && count >= 1);
    if (!known || !spec.environment) throw new Error("its network is unknown");
    return { ...spec, observationSpace, actionSpace: checkSpace(spec.actionSpace, "actionSpace") };
  } catch (error) {
    throw damaged(`its description is malformed (${messageOf(error)})`);
  }
}
