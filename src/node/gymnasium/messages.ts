// The answers of gymnasium_host.py: two u32 lengths, a head of JSON, then float64 numbers.
import { EnvironmentError, isRecord } from "../../base/errors.js";

export interface Message<Head> {
  readonly head: Head;
  readonly numbers: Float64Array;
}

const BYTE_LIMIT = 2 ** 30;

/** Puts a message together from the pieces that it arrives in. */
export class MessageReader {
  private pieces: Buffer[] = [];
  private size = 0;

  /** Gives the message once it is whole. There is one answer to each request, so nothing may follow it. */
  add(piece: Buffer): Message<object> | undefined {
    this.pieces.push(piece);
    this.size += piece.length;
    if (this.size < 8) return undefined;
    if (this.pieces[0].length < 8) this.pieces = [Buffer.concat(this.pieces)];
    const headEnd = 8 + this.pieces[0].readUInt32LE(0);
    const end = headEnd + 8 * this.pieces[0].readUInt32LE(4);
    if (end > BYTE_LIMIT) throw garbled(`it claims ${end} bytes, and the limit is 1 GiB`);
    if (this.size > end) throw garbled("it is longer than it claims");
    if (this.size < end) return undefined;
    const bytes = this.pieces.length > 1 ? Buffer.concat(this.pieces) : this.pieces[0];
    [this.pieces, this.size] = [[], 0];
    // A copy, since a view might not be aligned.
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
