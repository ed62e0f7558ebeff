// Translates kernels to WebAssembly's text format, which Binaryen assembles and optimises.
import binaryen from "binaryen";
import type { Instruction, Location, Value } from "./builder.js";
import type { BuiltKernel } from "./kernel.js";

/**
 * V8 would rebuild a literal vector at every use, so constants are loaded from a table near the start of the memory. Two
 * modules that use one memory need a `constantsAddress` each.
 */
export function assembleWasm(
  kernels: readonly BuiltKernel[],
  { shared = false, constantsAddress = 64 } = {},
): Uint8Array {
  const constants: number[] = [];
  const functions = kernels.map((kernel, index) => functionOf(kernel, index, constants, constantsAddress));
  const table = [...new Uint8Array(Float32Array.from(constants).buffer)].map(
    (byte) => `\\${byte.toString(16).padStart(2, "0")}`,
  );
  const wasm = binaryen.parseText(`(module
    (import "env" "memory" (memory ${shared ? "1 32768 shared" : "1"}))
    (data (i32.const ${constantsAddress}) "${table.join("")}")
    ${functions.join("\n")})`);
  const { Features } = binaryen;
  wasm.setFeatures(Features.SIMD128 | Features.RelaxedSIMD | Features.Atomics);
  if (!wasm.validate()) throw new Error("The kernels are not valid WebAssembly.");
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(2);
  wasm.optimize();
  wasm.optimize();
  return wasm.emitBinary();
}

/** JavaScript for an object with a method for each kernel, given the module's exports, which are numbered. */
export function wasmBindings(kernels: readonly BuiltKernel[]): string {
  const methods = kernels.map(({ name, parameters, arguments: args }, index) => {
    const passed = args.map(({ expression }) => expression);
    return `${passed}` === `${parameters}` ? `${name}: f${index}` : `${name}: (${parameters}) => f${index}(${passed})`;
  });
  return `({ ${kernels.map((_, index) => `${index}: f${index}`)} }) => ({ ${methods.join(",\n")} })`;
}

function functionOf(
  { instructions, arguments: args, result }: BuiltKernel,
  index: number,
  constants: number[],
  constantsAddress: number,
): string {
  const locals = [...new Set(instructions.flatMap(({ result }) => result ?? []))];
  const indices = new Map(locals.map((value, index) => [value, args.length + index]));
  const get = (value: Value | number): string =>
    typeof value === "number" ? `(i32.const ${value})` : `(local.get ${indices.get(value)})`;

  const addressOf = ({ base, index, scale = 1, offset = 0 }: Location): string =>
    `offset=${offset} ${index && scale ? `(i32.add ${get(base)} (i32.mul ${get(index)} ${get(scale)}))` : get(base)}`;

  const expressionOf = ({ op, operands, at }: Instruction): string => {
    const [a, b, c] = operands.map(get);
    switch (op) {
      case "int":
      case "pointer":
        return `(local.get ${operands[0]})`;
      case "float":
        return `(f32x4.splat (local.get ${operands[0]}))`;
      case "constant": {
        const value = operands[0] as number;
        if (value === 0) return "(f32x4.splat (f32.const 0))";
        if (!constants.includes(value)) constants.push(value);
        return `(v128.load32_splat (i32.const ${constantsAddress + 4 * constants.indexOf(value)}))`;
      }
      case "copy":
        return a;
      case "loadBytes":
        return `(f32x4.convert_i32x4_s (i32x4.extend_low_i16x8_u (i16x8.extend_low_i8x16_u (v128.load32_zero ${addressOf(at as Location)}))))`;
      case "ifLess":
        return `(v128.and ${c} (f32x4.lt ${a} ${b}))`;
      case "unlessLess":
        return `(v128.andnot ${c} (f32x4.lt ${a} ${b}))`;
      case "if":
        return `(if (i32.lt_s ${a} ${b}) (then`;
      case "endIf":
        return "))";
      case "loop":
        return `(loop (if (i32.lt_s ${a} ${b}) (then`;
      case "endLoop":
        return "(br 1))))";
      default:
        return `(${op} ${at ? addressOf(at) : ""} ${operands.map(get).join(" ")})`;
    }
  };

  const statements = instructions.map((instruction) => {
    const { result } = instruction;
    return result ? `(local.set ${indices.get(result)} ${expressionOf(instruction)})` : expressionOf(instruction);
  });
  return `(func (export "${index}") (param ${args.map(({ float }) => (float ? "f32" : "i32")).join(" ")})
    ${result ? `(result ${result.type})` : ""} (local ${locals.map(({ type }) => type).join(" ")})
    ${statements.join("\n")} ${result ? get(result) : ""})`;
}
