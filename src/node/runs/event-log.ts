// TensorBoard's event files. A record is a u64 length, its checksum, an `Event` in protocol buffers, and its checksum.
import { appendFileSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { checksumOf } from "../../base/checksum.js";
import type { Row } from "./progress-log.js";

const crc32c = checksumOf(0x82f63b78);
const NAME = /^events\.out\.tfevents\.(\d{10})\.policygrad$/;
/** Each field's number and wire type, as the byte that precedes it. */
const Event = { wallTime: 0x09, step: 0x10, fileVersion: 0x1a, summary: 0x2a, sessionLog: 0x3a } as const;
const Summary = { value: 0x0a, tag: 0x0a, simpleValue: 0x15 } as const;
/** A `SessionLog` whose status is START. It makes a reader forget what it has read from that step on. */
const START = Buffer.of(0x08, 1);

export class EventLog {
  private readonly path: string;
  private pending: Buffer[];
  /** For each name, a `Summary.Value` with its number left to fill in. */
  private readonly values = new Map<string, Buffer>();

  /** Drops what earlier files hold after `steps`, and starts a file whose name sorts after theirs. */
  constructor(folder: string, steps: number) {
    const earlier = readdirSync(folder).filter((name) => NAME.test(name));
    for (const name of earlier) cutAfter(join(folder, name), steps);
    const stamp = Math.max(Math.floor(Date.now() / 1000), ...earlier.map((name) => Number(NAME.exec(name)?.[1]) + 1));
    this.path = join(folder, `events.out.tfevents.${`${stamp}`.padStart(10, "0")}.policygrad`);
    this.pending = [
      record(0, Event.fileVersion, Buffer.from("brain.Event:2")),
      record(steps + 1, Event.sessionLog, START),
    ];
  }

  add(steps: number, row: Row): void {
    const values: Buffer[] = [];
    for (const name in row) {
      const number = row[name];
      if (number === null || name === "steps") continue;
      const value = this.values.get(name) ?? this.describe(name);
      value.writeFloatLE(number, value.length - 4);
      values.push(value);
    }
    this.pending.push(record(steps, Event.summary, Buffer.concat(values)));
  }

  flush(): void {
    const { pending } = this;
    this.pending = [];
    appendFileSync(this.path, Buffer.concat(pending));
  }

  private describe(name: string): Buffer {
    const tag = Buffer.from(
      name.startsWith("metrics.")
        ? name.replace(".", "/")
        : name === "evalReturn"
          ? "eval/meanReturn"
          : `train/${name}`,
    );
    const value = field(
      Summary.value,
      Buffer.concat([field(Summary.tag, tag), Buffer.of(Summary.simpleValue, 0, 0, 0, 0)]),
    );
    this.values.set(name, value);
    return value;
  }
}

function varint(value: number): number[] {
  return value < 128 ? [value] : [128 + (value % 128), ...varint(Math.floor(value / 128))];
}

function field(key: number, content: Buffer): Buffer {
  return Buffer.concat([Buffer.from([key, ...varint(content.length)]), content]);
}

function record(step: number, key: number, content: Buffer): Buffer {
  const head = [Event.step, ...varint(step), key, ...varint(content.length)];
  const length = 9 + head.length + content.length;
  const bytes = Buffer.allocUnsafe(16 + length).fill(0, 0, 8);
  bytes.writeUInt32LE(length, 0);
  bytes.writeUInt32LE(maskedChecksum(bytes.subarray(0, 8)), 8);
  bytes[12] = Event.wallTime;
  bytes.writeDoubleLE(Date.now() / 1000, 13);
  bytes.set(head, 21);
  bytes.set(content, 21 + head.length);
  bytes.writeUInt32LE(maskedChecksum(bytes.subarray(12, 12 + length)), 12 + length);
  return bytes;
}

function maskedChecksum(bytes: Uint8Array): number {
  const sum = crc32c(bytes);
  return (((sum >>> 15) | (sum << 17)) + 0xa282ead8) >>> 0;
}

/** Cuts a file of ours at its first record that is unfinished or later than `steps`, and removes it if that leaves no figures. */
function cutAfter(path: string, steps: number): void {
  const bytes = readFileSync(path);
  let [at, records] = [0, 0];
  for (; at + 24 <= bytes.length; records++) {
    const end = at + 16 + bytes.readUInt32LE(at);
    if (end > bytes.length || bytes.readUInt32LE(end - 4) !== maskedChecksum(bytes.subarray(at + 12, end - 4))) break;
    let step = 0;
    for (let index = at + 22, unit = 1; unit === 1 || bytes[index - 1] >= 128; index++, unit *= 128)
      step += (bytes[index] % 128) * unit;
    if (step > steps) break;
    at = end;
  }
  if (records > 2) truncateSync(path, at);
  else rmSync(path);
}
