// Puts machine code into pages that are first writable and then executable, but never both.
import { CODE_OFFSET, type NativeCode } from "../../kernels/native-layout.js";
import type { Koffi } from "./koffi.js";

export interface LoadedCode {
  /** The page of arguments. */
  readonly args: ArrayBuffer;
  readonly calls: Record<string, () => void>;
}

type EmbeddedCode = Pick<NativeCode, "entries"> & { readonly base64: string };

interface Pages {
  allocate(bytes: number): bigint | undefined;
  makeExecutable(address: bigint, bytes: number): boolean;
}

/** The pages are never freed, so load each piece of code once on each thread. */
export function loadCode(koffi: Koffi, { base64, entries }: EmbeddedCode): LoadedCode {
  const bytes = Buffer.from(base64, "base64");
  const pages = process.platform === "win32" ? windowsPages(koffi) : posixPages(koffi);
  const address = pages.allocate(CODE_OFFSET + bytes.length);
  if (!address) throw new Error("the system refused memory for the code");
  const code = address + BigInt(CODE_OFFSET);
  new Uint8Array(koffi.view(code, bytes.length)).set(bytes);
  if (!pages.makeExecutable(code, bytes.length))
    throw new Error("the system does not allow this process to make pages executable");
  const signature = koffi.proto("void", []);
  const calls = Object.entries(entries).map(([name, offset]) => [
    name,
    koffi.decode(address + BigInt(offset), signature),
  ]);
  return { args: koffi.view(address, CODE_OFFSET), calls: Object.fromEntries(calls) };
}

function posixPages(koffi: Koffi): Pages {
  const [READ, WRITE, EXECUTE, PRIVATE] = [1, 2, 4, 2];
  const ANONYMOUS = process.platform === "linux" ? 0x20 : 0x1000;
  const libc = koffi.load(null);
  const mmap = libc.func("void *mmap(void *, size_t, int, int, int, long)");
  const mprotect = libc.func("int mprotect(void *, size_t, int)");
  return {
    allocate(bytes) {
      const address = mmap(null, bytes, READ | WRITE, PRIVATE | ANONYMOUS, -1, 0);
      return BigInt.asIntN(64, address) === -1n ? undefined : address;
    },
    makeExecutable: (address, bytes) => mprotect(address, bytes, READ | EXECUTE) === 0,
  };
}

function windowsPages(koffi: Koffi): Pages {
  const [COMMIT_AND_RESERVE, READ_WRITE, EXECUTE_READ] = [0x3000, 0x04, 0x20];
  const kernel32 = koffi.load("kernel32.dll");
  const allocate = kernel32.func("void *VirtualAlloc(void *, size_t, uint32_t, uint32_t)");
  const protect = kernel32.func("int VirtualProtect(void *, size_t, uint32_t, uint32_t *)");
  return {
    allocate: (bytes) => allocate(null, bytes, COMMIT_AND_RESERVE, READ_WRITE),
    makeExecutable: (address, bytes) => protect(address, bytes, EXECUTE_READ, new Uint32Array(1)) !== 0,
  };
}
