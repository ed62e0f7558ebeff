// The `native` backend: the kernels as x86-64 machine code, called through koffi on the memory of the `fma` kernels.
import { messageOf, UsageError } from "../../base/errors.js";
import type { Accelerator } from "../../kernels/backends.js";
import { avx2, avx512, bindNative, cpuProbes } from "../../kernels/built/x86.js";
import { ARGUMENTS_OFFSET } from "../../kernels/native-layout.js";
import { loadCode } from "./executable-memory.js";
import { addressOf, type Koffi, loadKoffi } from "./koffi.js";

const INSTRUCTION_SETS = { avx2, avx512 };
type InstructionSet = keyof typeof INSTRUCTION_SETS;

const loaded = new Map<InstructionSet | undefined, Accelerator>();

/** By default it takes the widest instruction set that the processor has. It throws a `UsageError` with the cause if it cannot. */
export function loadNative(wanted?: InstructionSet): Accelerator {
  const native = loaded.get(wanted) ?? openNative(wanted);
  loaded.set(wanted, native);
  return native;
}

function openNative(wanted: InstructionSet | undefined): Accelerator {
  const refuse = (cause: string): UsageError =>
    new UsageError(`The "native" backend cannot run: ${cause}. Use backend "auto".`);
  if (process.arch !== "x64") throw refuse(`it is for x86-64, and this is ${process.arch}`);
  const koffi = loadKoffi("native");
  try {
    const name = instructionSets(koffi).find((name) => !wanted || name === wanted);
    if (!name) throw new Error(`the processor lacks ${wanted ?? "AVX2 or FMA"}`);
    const { args, calls } = loadCode(koffi, INSTRUCTION_SETS[name]);
    const views = { ints: new Int32Array(args), floats: new Float32Array(args) };
    return {
      threadSafe: true,
      exact: true,
      accelerate(kernels, memory) {
        const [low, high] = new Int32Array(BigInt64Array.of(addressOf(koffi, memory)).buffer);
        return { ...kernels, ...bindNative(calls, views.ints, views.floats, low, high) };
      },
    };
  } catch (error) {
    throw refuse(messageOf(error));
  }
}

/** Those that both the processor and the operating system support, widest first. See Intel's manual, volume 1, 14.3 and 15.2. */
export function instructionSets(koffi: Koffi): InstructionSet[] {
  const { args, calls } = loadCode(koffi, cpuProbes);
  const registers = new Uint32Array(args, ARGUMENTS_OFFSET, 3);
  const probe = (name: "cpuid" | "xgetbv", input: number): { eax: number; ebx: number; ecx: number } => {
    registers[0] = input;
    calls[name]();
    return { eax: registers[0], ebx: registers[1], ecx: registers[2] };
  };
  const hasBits = (value: number, ...bits: number[]): boolean => bits.every((bit) => (value >>> bit) & 1);
  const [FMA, OSXSAVE, AVX] = [12, 27, 28];
  const [AVX2, AVX512F, AVX512VL] = [5, 16, 31];
  if (probe("cpuid", 0).eax < 7 || !hasBits(probe("cpuid", 1).ecx, FMA, OSXSAVE, AVX)) return [];
  // The operating system must save the registers: bits 1 and 2 stand for XMM and YMM, and 5 to 7 for those of AVX-512.
  const [features, saved] = [probe("cpuid", 7).ebx, probe("xgetbv", 0).eax];
  if (!hasBits(features, AVX2) || !hasBits(saved, 1, 2)) return [];
  return hasBits(features, AVX512F, AVX512VL) && hasBits(saved, 5, 6, 7) ? ["avx512", "avx2"] : ["avx2"];
}
