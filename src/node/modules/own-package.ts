// A user's file that imports `policygrad` gets this very package, also where it is not installed beside the file.
// The package imports the loader, so each entry point hands it over, and imports still run one way.
let load: () => Promise<object>;

export function provideOwnPackage(importPackage: () => Promise<object>): void {
  load = importPackage;
}

export function importOwnPackage(): Promise<object> {
  return load();
}
