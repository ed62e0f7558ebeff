// A thin layer over the iced-x86 encoder, in which an instruction is written as its name and its operands.
import { Code, Encoder, Instruction, MemoryOperand, Register } from "iced-x86";

export interface Memory {
  readonly base: Register;
  readonly index?: Register;
  readonly scale?: number;
  readonly offset?: number;
}
/** A register, a place in memory, or an immediate number. */
export type Operand = Register | Memory | { readonly immediate: number };

type Factories = Record<string, (code: Code, ...operands: unknown[]) => Instruction>;

export class Assembler {
  readonly bytes: number[] = [];
  private readonly encoder = new Encoder(64);

  /** `origin` is where the first byte lies, in the addresses that jumps and `Register.RIP` use. */
  constructor(private readonly origin: number) {}

  get address(): number {
    return this.origin + this.bytes.length;
  }

  /** `name` is a member of iced-x86's `Code`. With `mask`, the lanes whose bit is 0 in that register become 0. */
  add(name: string, operands: readonly Operand[] = [], mask?: Register): void {
    const kinds = operands.map((one) => (typeof one === "number" ? "Reg" : "base" in one ? "Mem" : "I32"));
    const values = operands.map((one) =>
      typeof one === "number" ? one : "base" in one ? memoryOperand(one) : one.immediate,
    );
    const instruction = (Instruction as unknown as Factories)[`create${kinds.join("")}`](codeOf(name), ...values);
    if (mask) Object.assign(instruction, { opMask: mask, zeroingMasking: true });
    this.bytes.push(...this.encode(instruction, this.address));
  }

  jump(name: string, target: number): void {
    this.bytes.push(...this.encode(Instruction.createBranch(codeOf(name), BigInt(target)), this.address));
  }

  /** Adds a jump whose target is not known yet. Call the result where the jump is to land. */
  jumpForward(name: string): () => void {
    const from = this.address;
    this.jump(name, from);
    return () => {
      const bytes = this.encode(Instruction.createBranch(codeOf(name), BigInt(this.address)), from);
      this.bytes.splice(from - this.origin, bytes.length, ...bytes);
    };
  }

  private encode(instruction: Instruction, address: number): Uint8Array {
    this.encoder.encode(instruction, BigInt(address));
    return this.encoder.takeBuffer();
  }
}

function codeOf(name: string): Code {
  const code = Code[name as keyof typeof Code];
  if (code === undefined) throw new Error(`iced-x86 has no instruction ${name}.`);
  return code;
}

function memoryOperand({ base, index = Register.None, scale = 1, offset = 0 }: Memory): MemoryOperand {
  return new MemoryOperand(
    base,
    index,
    scale,
    BigInt(offset),
    offset === 0 && base !== Register.RIP ? 0 : 1,
    false,
    Register.None,
  );
}
