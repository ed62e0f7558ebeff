// What all our files are: safetensors, with a format's name, a version, a description in JSON, and a checksum.

import { damaged, PolicygradError } from "../base/errors.js";
import { crc32 } from "./checksum.js";
import { bytesOf, readSafetensors, type Tensors, writeSafetensors } from "./safetensors.js";

interface Format {
  /** What a message calls it. */
  readonly noun: string;
  readonly version: number;
}

export function writeChecksummed({ noun, version }: Format, spec: string, tensors: Tensors): Uint8Array<ArrayBuffer> {
  return writeSafetensors(tensors, {
    format: `policygrad-${noun}`,
    version: `${version}`,
    spec,
    crc32: checksum(spec, tensors),
  });
}

/** Refuses a file that is foreign, newer, cut or altered, saying which. */
export function readChecksummed(
  { noun, version: newest }: Format,
  bytes: Uint8Array,
): { version: number; spec: string; tensors: Tensors } {
  const { metadata, readTensors } = readSafetensors(bytes, noun);
  if (metadata.format !== `policygrad-${noun}`)
    throw new PolicygradError(`This is a safetensors file, but not a policygrad ${noun}.`);
  const version = Number(metadata.version);
  if (version > newest)
    throw new PolicygradError(`The ${noun} has format version ${version}, newer than ${newest}. Upgrade policygrad.`);
  const [spec, tensors] = [`${metadata.spec}`, readTensors()];
  if (version >= 1 && metadata.crc32 === checksum(spec, tensors)) return { version, spec, tensors };
  throw damaged("it was altered, and its checksum does not match");
}

/** CRC-32 of the description, then of each tensor in order of name. */
function checksum(spec: string, tensors: Tensors): string {
  let sum = crc32(new TextEncoder().encode(spec));
  for (const [, { values }] of [...tensors].sort(([first], [second]) => (first < second ? -1 : 1)))
    sum = crc32(bytesOf(values), sum);
  return `${sum}`;
}
