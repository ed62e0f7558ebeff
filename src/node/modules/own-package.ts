// A user's file that imports `policygrad` gets the running package, even if none is installed beside the file. The
// loader cannot import the package without an import circle, so each entry point registers the package here.
let load: () => Promise<object>;

export function provideOwnPackage(importPackage: () => Promise<object>): void {
  load = importPackage;
}

export function importOwnPackage(): Promise<object> {
  return load();
}
