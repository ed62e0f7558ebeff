// The safetensors container: the header's length as a u64, the header as JSON, then the tensors end to end.
import { damaged, isRecord, PolicygradError } from "../base/errors.js";

export interface StoredTensor {
  readonly shape: readonly number[];
  readonly values: Float32Array | Float64Array;
}

export type Tensors = Map<string, StoredTensor>;

const HEADER_LIMIT = 100_000_000;

export function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/** Wider types come first, so that each tensor is aligned. */
export function writeSafetensors(given: Tensors, metadata: Record<string, string>): Uint8Array<ArrayBuffer> {
  const tensors = new Map(
    [...given].sort(([, one], [, other]) => other.values.BYTES_PER_ELEMENT - one.values.BYTES_PER_ELEMENT),
  );
  const entries: Record<string, unknown> = { __metadata__: metadata };
  let size = 0;
  for (const [name, { shape, values }] of tensors) {
    entries[name] = {
      dtype: `F${8 * values.BYTES_PER_ELEMENT}`,
      shape,
      data_offsets: [size, size + values.byteLength],
    };
    size += values.byteLength;
  }
  const header = new TextEncoder().encode(JSON.stringify(entries));
  let at = 8 + Math.ceil(header.length / 8) * 8;
  const bytes = new Uint8Array(at + size).fill(" ".charCodeAt(0), 8, at);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(at - 8), true);
  bytes.set(header, 8);
  for (const { values } of tensors.values()) {
    bytes.set(bytesOf(values), at);
    at += values.byteLength;
  }
  return bytes;
}

/** Reads the metadata at once, and the tensors on request, so that a foreign or newer file is named as such first. */
export function readSafetensors(
  bytes: Uint8Array,
  noun: string,
): { metadata: Record<string, unknown>; readTensors(): Tensors } {
  if (bytes.length <= 8) throw damaged("it is cut short");
  if (bytes[8] !== "{".charCodeAt(0)) throw new PolicygradError(`This is not a ${noun}: it is not a safetensors file.`);
  const length = Number(new DataView(bytes.buffer, bytes.byteOffset).getBigUint64(0, true));
  if (length > HEADER_LIMIT) throw damaged(`its header claims ${length} bytes, and the limit is ${HEADER_LIMIT}`);
  if (8 + length > bytes.length) throw damaged("it is cut short");
  let header: Record<string, unknown>;
  try {
    header = JSON.parse(new TextDecoder().decode(bytes.subarray(8, 8 + length)));
  } catch {
    throw damaged("its header is not JSON");
  }
  const { __metadata__: metadata, ...entries } = header;
  return {
    metadata: isRecord(metadata) ? metadata : {},
    readTensors: () => readTensors(entries, bytes.subarray(8 + length)),
  };
}

function readTensors(entries: Record<string, unknown>, data: Uint8Array): Tensors {
  const tensors: Tensors = new Map();
  let size = 0;
  for (const [name, entry] of Object.entries(entries)) {
    const { dtype, shape, data_offsets: offsets } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
    const Type = dtype === "F32" ? Float32Array : dtype === "F64" ? Float64Array : undefined;
    if (!Type || !isCounts(shape) || !isCounts(offsets)) throw damaged(`the entry of "${name}" is malformed`);
    const [begin, end] = offsets;
    if (end - begin !== elementCount(shape) * Type.BYTES_PER_ELEMENT) throw damaged(`"${name}" has the wrong size`);
    size += end - begin;
    if (end > data.length || size > data.length) throw damaged("it is cut short");
    // A copy, since a view might not be aligned.
    tensors.set(name, { shape, values: new Type(new Uint8Array(data.subarray(begin, end)).buffer) });
  }
  if (size < data.length) throw damaged("it has bytes that belong to no tensor");
  return tensors;
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((item) => Number.isInteger(item) && item >= 0);
}

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((product, length) => product * length, 1);
}
