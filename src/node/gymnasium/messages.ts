// Parses the answers of gymnasium_host.py: two u32 lengths, a JSON head, then float64 numbers.
import { EnvironmentError, isRecord } from "../../base/errors.js";

export interface Message<Head> {
  readonly head: Head;
  readonly numbers: Float64Array;
}

const BYTE_LIMIT = 2 ** 30;

/** Reassembles a message from the chunks of a stream. */
export class MessageReader {
  private chunks: Buffer[] = [];
  private size = 0;

  /** Returns the message once it is complete. Each request has one answer, so extra bytes are an error. */
  add(chunk: Buffer): Message<object> | undefined {
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size < 8) return undefined;
    if (this.chunks[0].length < 8) this.chunks = [Buffer.concat(this.chunks)];
    const headEnd = 8 + this.chunks[0].readUInt32LE(0);
    const end = headEnd + 8 * this.chunks[0].readUInt32LE(4);
    if (end > BYTE_LIMIT) throw garbled(`it claims ${end} bytes, and the limit is 1 GiB`);
    if (this.size > end) throw garbled("it is longer than it claims");
    if (this.size < end) return undefined;
    const bytes = this.chunks.length > 1 ? Buffer.concat(this.chunks) : this.chunks[0];
    [this.chunks, this.size] = [[], 0];
    // The bytes are copied, since a view might not be aligned to 8 bytes.
    return {
      head: readHead(bytes.toString("utf8", 8, headEnd)),
      numbers: new Float64Array(new Uint8Array(bytes.subarray(headEnd)).buffer),
    };
  }
}

function readHead(text: string): object {
  let head: unknown;
  try {
    head = JSON.parse(text);
  } catch {
    throw garbled("its head is not JSON");
  }
  if (isRecord(head)) return head;
  throw garbled("its head is not an object");
}

function garbled(reason: string): EnvironmentError {
  return new EnvironmentError(
    `Python's answer is garbled: ${reason}. Does the environment write to file descriptor 3?`,
  );
}
