// Translates kernels to x86-64, with AVX2 or AVX-512. `../native-layout.ts` describes how they get their arguments.
import { Code, Register } from "iced-x86";
import { ARGUMENTS_OFFSET, CODE_OFFSET, type NativeCode } from "../native-layout.js";
import { Assembler, type Memory, type Operand } from "./assembler.js";
import type { Instruction, Location, Value } from "./builder.js";
import type { BuiltKernel } from "./kernel.js";
import { allocateRegisters } from "./registers.js";

const { RAX, RBX, RCX, RDX, RBP, RSI, RDI, RSP, RIP, R8, R12, K1 } = Register;
const range = (first: number, count: number): number[] => Array.from({ length: count }, (_, index) => first + index);

/** The registers that a function must preserve on Windows, which include those that it must on other systems. */
const SAVED = [RBX, RBP, RSI, RDI, ...range(R12, 4)];
const SAVED_VECTORS = range(Register.XMM6, 10);
const INTEGER_REGISTERS = [RAX, RCX, RDX, ...range(R8, 4), ...SAVED];
const MAX_CONSTANTS = 64;

/** The instructions whose operands are the same in WebAssembly and in x86. */
const MNEMONICS: Record<string, string> = {
  "f32x4.add": "addps",
  "f32x4.sub": "subps",
  "f32x4.mul": "mulps",
  "f32x4.div": "divps",
  "f32x4.sqrt": "sqrtps",
};
const INTEGER_CODES: Record<string, string> = { "i32.add": "Add", "i32.sub": "Sub", "i32.and": "And" };
const VECTOR_CLASSES: Record<number, [name: string, first: Register]> = {
  4: ["xmm", Register.XMM0],
  8: ["ymm", Register.YMM0],
  16: ["zmm", Register.ZMM0],
};
/** The predicates of `vcmpps`. */
const PREDICATES: Record<string, number> = { ifLess: 0x11, unlessLess: 0x15 };

/** The code begins with a table of constants. */
export function assembleX86(kernels: readonly BuiltKernel[], avx512: boolean): NativeCode {
  const assembler = new Assembler(CODE_OFFSET + 4 * MAX_CONSTANTS);
  const constants: number[] = [];
  const entries: Record<string, number> = {};
  for (const kernel of kernels) {
    entries[kernel.name] = assembler.address;
    new Translator(assembler, kernel, avx512, constants).translate();
  }
  const table = new Float32Array(MAX_CONSTANTS);
  table.set(constants);
  return { bytes: Uint8Array.from([...new Uint8Array(table.buffer), ...assembler.bytes]), entries };
}

/** `cpuid` and `xgetbv` as functions. The first argument goes to EAX, and the results replace the first three. */
export function assembleCpuProbes(): NativeCode {
  const assembler = new Assembler(CODE_OFFSET);
  const entries: Record<string, number> = {};
  for (const name of ["Cpuid", "Xgetbv"]) {
    entries[name.toLowerCase()] = assembler.address;
    assembler.add("Push_r64", [RBX]);
    assembler.add("Mov_r32_rm32", [Register.EAX, argumentAt(0)]);
    assembler.add("Xor_r32_rm32", [Register.ECX, Register.ECX]);
    assembler.add(name);
    for (const [index, register] of [Register.EAX, Register.EBX, Register.ECX].entries())
      assembler.add("Mov_rm32_r32", [argumentAt(index), register]);
    assembler.add("Pop_r64", [RBX]);
    assembler.add("Retnq");
  }
  return { bytes: Uint8Array.from(assembler.bytes), entries };
}

/** JavaScript for an object with a method for each kernel. `ints` and `floats` are views of the page of arguments. */
export function x86Bindings(kernels: readonly BuiltKernel[]): string {
  const methods = kernels.map(({ name, parameters, arguments: args }) => {
    const writes = args.map(
      ({ expression, float }, index) =>
        `${float ? "floats" : "ints"}[${ARGUMENTS_OFFSET / 4 + index}] = ${expression};`,
    );
    return `${name}(${parameters}) { ints[0] = low; ints[1] = high; ${writes.join(" ")} ${name}(); }`;
  });
  return `({ ${kernels.map(({ name }) => name)} }, ints, floats, low, high) => ({ ${methods.join(",\n")} })`;
}

function argumentAt(index: number): Memory {
  return { base: RIP, offset: ARGUMENTS_OFFSET + 4 * index };
}

class Translator {
  private readonly registers: Map<Value, number>;
  /** For each `if` or `loop` that is open: where its body begins, and how to end the jump past it. */
  private readonly blocks: { start: number; land(): void }[] = [];
  private lanes = 4;

  constructor(
    private readonly assembler: Assembler,
    private readonly kernel: BuiltKernel,
    private readonly avx512: boolean,
    private readonly constants: number[],
  ) {
    this.registers = allocateRegisters(kernel.instructions, {
      i32: INTEGER_REGISTERS,
      v128: range(0, avx512 ? 32 : 16),
    });
  }

  translate(): void {
    const { assembler } = this;
    const slot = (index: number): Memory => ({ base: RSP, offset: 16 * index });
    const frame = { immediate: 16 * SAVED_VECTORS.length };
    for (const register of SAVED) assembler.add("Push_r64", [register]);
    assembler.add("Sub_rm64_imm32", [RSP, frame]);
    for (const [index, register] of SAVED_VECTORS.entries())
      assembler.add("VEX_Vmovups_xmmm128_xmm", [slot(index), register]);

    for (const instruction of this.kernel.instructions) {
      this.lanes = instruction.lanes;
      if (instruction.result?.type === "i32") this.integerInstruction(instruction);
      else if (/^(if|loop|end.*)$/.test(instruction.op)) this.controlInstruction(instruction);
      else this.vectorInstruction(instruction);
    }

    // Code that uses SSE runs slowly while the upper halves of the vector registers are in use.
    assembler.add("VEX_Vzeroupper");
    for (const [index, register] of SAVED_VECTORS.entries())
      assembler.add("VEX_Vmovups_xmm_xmmm128", [register, slot(index)]);
    assembler.add("Add_rm64_imm32", [RSP, frame]);
    for (const register of SAVED.toReversed()) assembler.add("Pop_r64", [register]);
    assembler.add("Retnq");
  }

  private controlInstruction({ op, operands }: Instruction): void {
    const { assembler, blocks } = this;
    if (op !== "endIf") this.binary("Cmp", this.operand(operands[0]), this.operand(operands[1]));
    if (op === "if" || op === "loop") {
      const land = assembler.jumpForward("Jge_rel32_64");
      blocks.push({ start: assembler.address, land });
      return;
    }
    const { start, land } = blocks.pop() as (typeof blocks)[number];
    if (op === "endLoop") assembler.jump("Jl_rel32_64", start);
    land();
  }

  /** Integers have 64 bits here, and an address is one in the process. */
  private integerInstruction({ op, operands, result }: Instruction): void {
    const { assembler } = this;
    const to = this.operand(result as Value);
    if (op === "int" || op === "pointer") {
      assembler.add("Movsxd_r64_rm32", [to, argumentAt(operands[0] as number)]);
      if (op === "pointer") assembler.add("Add_r64_rm64", [to, { base: RIP, offset: 0 }]);
      return;
    }
    const [a, b] = operands.map((one) => this.operand(one));
    if (a !== to) this.binary("Mov", to, a);
    if (op !== "i32.mul" && op !== "copy") this.binary(INTEGER_CODES[op], to, b);
    else if (typeof b === "number") assembler.add("Imul_r64_rm64", [to, b]);
    else if (b) assembler.add("Imul_r64_rm64_imm32", [to, to, b]);
  }

  private vectorInstruction({ op, operands, result, at }: Instruction): void {
    const to = (result && this.operand(result)) as Operand;
    const [a, b, c] = operands.map((one) => this.operand(one));
    if (op in MNEMONICS) this.vector(MNEMONICS[op], operands.length === 1 ? [to, a] : [to, a, b]);
    // x86 returns its second operand if either is NaN, and WebAssembly its first.
    else if (op === "f32x4.pmin") this.vector("minps", [to, b, a]);
    else if (op === "f32x4.pmax") this.vector("maxps", [to, b, a]);
    else if (op === "v128.load") this.vector("movups", [to, this.memory(at as Location)]);
    else if (op === "v128.store") this.vector("movups", [this.memory(at as Location), a]);
    else if (op === "v128.load32_splat") this.vector("broadcastss", [to, this.memory(at as Location)]);
    else if (op === "float") this.vector("broadcastss", [to, argumentAt(operands[0] as number)]);
    else if (op === "constant") this.vector("broadcastss", [to, this.constantAt(operands[0] as number)]);
    else if (op === "copy") this.vector("movups", [to, a]);
    else if (op === "loadBytes") {
      this.vector("pmovzxbd", [to, this.memory(at as Location)]);
      this.vector("cvtdq2ps", [to, to]);
    } else if (op === "f32x4.relaxed_madd") {
      if (to !== c) this.vector("movups", [to, c]);
      this.vector("fmadd231ps", [to, a, b]);
    } else if (op in PREDICATES) {
      this.vector("cmpps", [this.avx512 ? K1 : to, a, b, { immediate: PREDICATES[op] }]);
      if (this.avx512) this.vector("movups", [to, c], K1);
      else this.vector("andps", [to, to, c]);
    } else throw new Error(`The kernel ${this.kernel.name} uses ${op}, which is only for WebAssembly.`);
  }

  private binary(mnemonic: string, a: Operand, b: Operand): void {
    this.assembler.add(`${mnemonic}_${typeof b === "number" ? "r64_rm64" : "rm64_imm32"}`, [a, b]);
  }

  /** Finds the instruction's form for the current width: such as `VEX_Vaddps_ymm_ymm_ymmm256`, for "addps". */
  private vector(mnemonic: string, operands: Operand[], mask?: Register): void {
    const [name] = VECTOR_CLASSES[this.lanes];
    const first = typeof operands[0] === "object" ? `${name}m\\d+` : operands[0] === K1 ? `kr_k1_${name}` : name;
    const pattern = new RegExp(`^${this.avx512 ? "EVEX" : "VEX"}_V${mnemonic}_${first}_`);
    this.assembler.add(formOf(pattern), operands, mask);
  }

  private operand(value: Value | number): Operand {
    if (typeof value === "number") return { immediate: value };
    const register = this.registers.get(value) as number;
    return value.type === "i32" ? register : VECTOR_CLASSES[this.lanes][1] + register;
  }

  private memory({ base, index, scale = 1, offset }: Location): Memory {
    const register = (value: Value): Register => this.registers.get(value) as Register;
    return index && scale
      ? { base: register(base), index: register(index), scale, offset }
      : { base: register(base), offset };
  }

  private constantAt(value: number): Memory {
    if (!this.constants.includes(value)) this.constants.push(value);
    return { base: RIP, offset: CODE_OFFSET + 4 * this.constants.indexOf(value) };
  }
}

const forms = new Map<string, string>();

function formOf(pattern: RegExp): string {
  if (!forms.has(pattern.source))
    forms.set(pattern.source, Object.keys(Code).find((name) => pattern.test(name)) ?? pattern.source);
  return forms.get(pattern.source) as string;
}
