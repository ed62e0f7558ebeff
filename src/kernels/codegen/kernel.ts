// Joins a kernel's source to its signature in `Kernels`, so that the order of its numeric arguments is written nowhere.
import type { Kernels } from "../kernels.js";
import { type Argument, Builder, type Target, type Value } from "./builder.js";

/** The same shape as `Given`, with an `Argument` in place of each number. */
export type Symbolic<Given> = Given extends number
  ? Argument
  : Given extends ArrayBufferView
    ? { readonly byteOffset: Argument; readonly length: Argument }
    : { readonly [Key in keyof Given]: Symbolic<Given[Key]> };

/** Describes a kernel to a builder. It returns the kernel's result, if there is one. */
export type Kernel<Name extends keyof Kernels> = (k: Builder, ...args: Symbolic<Parameters<Kernels[Name]>>) => unknown;

export interface BuiltKernel extends Pick<Builder, "instructions" | "arguments"> {
  readonly name: string;
  /** The names that the arguments' expressions use. */
  readonly parameters: readonly string[];
  readonly result: Value | undefined;
}

export function buildKernel(
  name: string,
  kernel: (k: Builder, ...args: never[]) => unknown,
  target: Target,
): BuiltKernel {
  const builder = new Builder(target);
  const parameters = Array.from({ length: kernel.length - 1 }, (_, index) => `a${index}`);
  const result = kernel(builder, ...parameters.map(symbolFor)) as Value | undefined;
  return { name, parameters, instructions: builder.instructions, arguments: builder.arguments, result };
}

/** An object of which any property can be read, and that records the path: `a0.before.stride`, for example. */
function symbolFor(expression: string): never {
  return new Proxy(
    {},
    { get: (_, key) => (key === "expression" ? expression : symbolFor(`${expression}.${String(key)}`)) },
  ) as never;
}
