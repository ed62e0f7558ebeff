// How native kernels lie in memory: a page of arguments, which is writable, and then the code, which is executable.
//
// A kernel takes no parameters in registers, and finds its arguments relative to its own address. So the same code suits
// the calling conventions of Linux, macOS and Windows. The page begins with the 64-bit address of the arena's memory.

/** The 32-bit arguments follow that address. */
export const ARGUMENTS_OFFSET = 8;
/** A multiple of the page size, even where x86-64 is emulated on 16 kB pages. */
export const CODE_OFFSET = 16_384;

export interface NativeCode {
  /** They go at `CODE_OFFSET`. */
  readonly bytes: Uint8Array;
  /** Where each function begins, counted from the start of the page of arguments. */
  readonly entries: Readonly<Record<string, number>>;
}
