// TensorBoard's event files. A record is a u64 length, its checksum, an `Event` in protocol buffers, and its checksum.
import { appendFileSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { checksumOf } from "../../formats/checksum.js";
import type { Row } from "./progress-log.js";

const crc32c = checksumOf(0x82f63b78);
const NAME = /^events\.out\.tfevents\.(\d{10})\.policygrad$/;
// The field numbers of TensorBoard's messages.
const Event = { wallTime: 1, step: 2, fileVersion: 3, summary: 5, sessionLog: 7 } as const;
const Summary = { value: 1 } as const;
const Value = { tag: 1, simpleValue: 2 } as const;
const SessionLog = { status: 1 } as const;
/** This status makes TensorBoard discard the events that it has read from that step on. */
const START = 1;
/** The bytes of a record before and after its event. */
const [HEAD, TAIL] = [12, 4];

export class EventLog {
  private readonly path: string;
  private readonly writer = new BinaryWriter();
  private pending: Uint8Array[] = [];
  /** For each name, its encoded `Value.tag`. */
  private readonly tags = new Map<string, Uint8Array>();

  /** Drops what earlier files hold after `steps`, and starts a file whose name sorts after theirs. */
  constructor(folder: string, steps: number) {
    const earlier = readdirSync(folder).filter((name) => NAME.test(name));
    for (const name of earlier) truncateAfter(join(folder, name), steps);
    const stamp = Math.max(Math.floor(Date.now() / 1000), ...earlier.map((name) => Number(NAME.exec(name)?.[1]) + 1));
    this.path = join(folder, `events.out.tfevents.${`${stamp}`.padStart(10, "0")}.policygrad`);
    this.addEvent(0, Event.fileVersion, (writer) => writer.raw(Buffer.from("brain.Event:2")));
    this.addEvent(steps + 1, Event.sessionLog, (writer) => writer.tag(SessionLog.status, WireType.Varint).int32(START));
  }

  add(steps: number, row: Row): void {
    this.addEvent(steps, Event.summary, (writer) => {
      for (const name in row) {
        const number = row[name];
        if (number === null || name === "steps") continue;
        writer.tag(Summary.value, WireType.LengthDelimited).fork().raw(this.tagOf(name));
        // The writer refuses a number beyond float32's range, which rounding turns into an infinity.
        writer.tag(Value.simpleValue, WireType.Bit32).float(Math.fround(number)).join();
      }
    });
  }

  flush(): void {
    const { pending } = this;
    this.pending = [];
    appendFileSync(this.path, Buffer.concat(pending));
  }

  private addEvent(step: number, field: number, writeContent: (writer: BinaryWriter) => void): void {
    const { writer } = this;
    writer.tag(Event.wallTime, WireType.Bit64).double(Date.now() / 1000);
    writer.tag(Event.step, WireType.Varint).int64(step);
    writeContent(writer.tag(field, WireType.LengthDelimited).fork());
    this.pending.push(toRecord(writer.join().finish()));
  }

  private tagOf(name: string): Uint8Array {
    let tag = this.tags.get(name);
    if (!tag) {
      const ours = name === "evalReturn" ? "eval/meanReturn" : `train/${name}`;
      const text = name.startsWith("metrics.") ? name.replace(".", "/") : ours;
      tag = new BinaryWriter().tag(Value.tag, WireType.LengthDelimited).string(text).finish();
      this.tags.set(name, tag);
    }
    return tag;
  }
}

function toRecord(event: Uint8Array): Uint8Array {
  const bytes = Buffer.allocUnsafe(HEAD + event.length + TAIL);
  bytes.writeBigUInt64LE(BigInt(event.length));
  bytes.writeUInt32LE(maskedChecksum(bytes.subarray(0, 8)), 8);
  bytes.set(event, HEAD);
  bytes.writeUInt32LE(maskedChecksum(event), HEAD + event.length);
  return bytes;
}

function stepOf(event: Uint8Array): number {
  const reader = new BinaryReader(event);
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === Event.step) return Number(reader.int64());
    reader.skip(type);
  }
  return 0;
}

function maskedChecksum(bytes: Uint8Array): number {
  const sum = crc32c(bytes);
  return (((sum >>> 15) | (sum << 17)) + 0xa282ead8) >>> 0;
}

/**
 * Truncates an event file at its first record that is incomplete or later than `steps`. Removes the file if only its
 * two header records would remain.
 */
function truncateAfter(path: string, steps: number): void {
  const bytes = readFileSync(path);
  let [at, records] = [0, 0];
  for (; at + HEAD <= bytes.length; records++) {
    const end = at + HEAD + bytes.readUInt32LE(at) + TAIL;
    const event = bytes.subarray(at + HEAD, end - TAIL);
    if (end > bytes.length || bytes.readUInt32LE(end - TAIL) !== maskedChecksum(event) || stepOf(event) > steps) break;
    at = end;
  }
  if (records > 2) truncateSync(path, at);
  else rmSync(path);
}
