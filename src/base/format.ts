// Formats numbers for people to read, in a terminal or on a page.

/** Shows four significant digits, or two decimals from 1000 up, so that a large offset does not hide all change. */
export function formatNumber(value: number | null): string {
  if (value === null) return "-";
  const size = Math.abs(value);
  if (size >= 1e15 || (size < 1e-3 && size > 0)) return value.toExponential(2);
  return `${Number(size >= 1000 ? value.toFixed(2) : value.toPrecision(4))}`;
}

/** Rounds both numbers at the error's second significant digit, but shows at most seven digits of the value. */
export function formatWithError(value: number, error: number): string {
  const size = Math.max(Math.abs(value), error);
  if (error === 0) return `${formatNumber(value)} ± 0`;
  if (size < 1e-4 || size >= 1e15) return `${value.toExponential(2)} ± ${error.toExponential(1)}`;
  const decimals = Math.max(
    0,
    Math.min(1 - Math.floor(Math.log10(error)), Math.max(2, 6 - Math.floor(Math.log10(size)))),
  );
  return `${value.toFixed(decimals)} ± ${error.toFixed(decimals)}`;
}

/** Adds thousands separators. `toLocaleString` takes longer to initialise than a short run takes to finish. */
export function formatCount(count: number): string {
  return `${Math.round(count)}`.replace(/\B(?=(\d{3})+$)/g, ",");
}

/** Formats a fraction as a percentage. Only exactly 0 and 1 are shown as 0% and 100%. */
export function formatShare(share: number): string {
  const percent = share > 0 && share < 1 ? Math.max(0.1, Math.min(100 * share, 99.9)) : 100 * share;
  return `${Number(percent.toFixed(1))}%`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Formats an option's value as it would be typed on the command line. */
export function formatOption(value: unknown): string {
  if (Array.isArray(value)) return value.length > 0 ? `${value}` : "none";
  if (typeof value !== "object" || value === null) return `${value}`;
  return "from" in value && "to" in value ? `${value.from}..${value.to}` : JSON.stringify(value);
}

/** Converts `learningRate` to `learning-rate`. */
export function kebabCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
