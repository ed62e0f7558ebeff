// The package has no types of its own.
declare module "picomatch" {
  const picomatch: { isMatch(path: string, patterns: readonly string[]): boolean };
  export default picomatch;
}
