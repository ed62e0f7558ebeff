// The policy file, which `docs/policy-file.md` specifies.
import crc32 from "crc-32";
import { messageOf, PolicygradError } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { elementCount, parameterCount } from "../network/shape.js";
import { layOut } from "../spaces/layout.js";
import { checkSpace } from "../spaces/spaces.js";
import { bytesOf, damaged, readSafetensors, type StoredTensor, type Tensors, writeSafetensors } from "./safetensors.js";
import { actorTensors, type PolicyData, type PolicySpec } from "./spec.js";

const FORMAT = "policygrad-policy";
const VERSION = 1;

export function writePolicy({ spec, parameters, mean, scale }: PolicyData): Uint8Array<ArrayBuffer> {
  const tensors: Tensors = new Map();
  tensors.set("observation.mean", { shape: [mean.length], values: mean });
  tensors.set("observation.scale", { shape: [scale.length], values: scale });
  let at = 0;
  for (const { name, shape } of actorTensors(spec, layOut(spec))) {
    tensors.set(name, { shape, values: parameters.subarray(at, at + elementCount(shape)) });
    at += elementCount(shape);
  }
  const text = toJson(spec);
  return writeSafetensors(tensors, {
    format: FORMAT,
    version: `${VERSION}`,
    spec: text,
    crc32: checksum(text, tensors),
  });
}

export function readPolicy(bytes: Uint8Array): PolicyData {
  const { metadata, readTensors } = readSafetensors(bytes);
  if (metadata.format !== FORMAT) throw new PolicygradError("This is a safetensors file, but not a policygrad policy.");
  if (Number(metadata.version) > VERSION) {
    throw new PolicygradError(
      `The policy has format version ${metadata.version}, newer than ${VERSION}. Upgrade policygrad.`,
    );
  }
  const stored = readTensors();
  const text = `${metadata.spec}`;
  if (metadata.version !== `${VERSION}` || metadata.crc32 !== checksum(text, stored)) {
    throw damaged("it was altered, and its checksum does not match");
  }
  const spec = readSpec(text);
  const layouts = layOut(spec);
  const take = ({ name, shape }: { name: string; shape: readonly number[] }): StoredTensor["values"] => {
    const tensor = stored.get(name);
    if (tensor && `${tensor.shape}` === `${shape}` && tensor.values.every(Number.isFinite)) return tensor.values;
    throw damaged(`"${name}" is not a finite tensor of shape [${shape}]`);
  };
  const tensors = actorTensors(spec, layouts);
  const pieces = tensors.map(take);
  const parameters = new Float32Array(parameterCount(tensors));
  let at = 0;
  for (const piece of pieces) {
    parameters.set(piece, at);
    at += piece.length;
  }
  const [mean, scale] = ["mean", "scale"].map((name) =>
    Float64Array.from(take({ name: `observation.${name}`, shape: [layouts.observation.numbers] })),
  );
  return { spec, parameters, mean, scale };
}

function readSpec(text: string): PolicySpec {
  try {
    const spec: PolicySpec = JSON.parse(text);
    const known = ["tanh", "relu"].includes(spec.activation) && spec.hidden.every((width) => width >= 1);
    if (!known || !spec.environment) throw new Error("its network is unknown");
    const observationSpace = checkSpace(spec.observationSpace, "observationSpace");
    return { ...spec, observationSpace, actionSpace: checkSpace(spec.actionSpace, "actionSpace") };
  } catch (error) {
    throw damaged(`its description is malformed (${messageOf(error)})`);
  }
}

/** CRC-32 of the description, then of each tensor in order of name. */
function checksum(text: string, tensors: Tensors): string {
  let sum = crc32.buf(new TextEncoder().encode(text));
  for (const [, { values }] of [...tensors].sort(([first], [second]) => (first < second ? -1 : 1))) {
    sum = crc32.buf(bytesOf(values), sum);
  }
  return `${sum >>> 0}`;
}
