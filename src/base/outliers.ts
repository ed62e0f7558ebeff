/** A fence stands this many widths of the bulk beyond the bulk. */
const FENCE_WIDTHS = 16;
/** The bulk leaves out this share of the values at each end, and one value more. */
const TAIL = 1 / 32;

/**
 * The range outside which a value is an outlier, as in Tukey's fences but far wider. It is the narrower of two ranges:
 * that of all the values, which finds rare garbage, and that of the distinct values, which finds a sentinel such as
 * 99999 however often it occurs. Values of only two kinds, such as those of a flag, have no outliers.
 */
export function outlierFences(values: Float64Array): [low: number, high: number] {
  const sorted = values.toSorted();
  const distinct = sorted.slice();
  let kinds = 1;
  for (let index = 1; index < sorted.length; index++)
    if (sorted[index] !== sorted[index - 1]) distinct[kinds++] = sorted[index];
  if (kinds < 3) return [-Infinity, Infinity];
  const [all, unique] = [fencesOf(sorted), fencesOf(distinct.subarray(0, kinds))];
  return [Math.max(all[0], unique[0]), Math.min(all[1], unique[1])];
}

function fencesOf(sorted: Float64Array): [low: number, high: number] {
  const last = sorted.length - 1;
  const tail = 1 + Math.floor(TAIL * sorted.length);
  const [low, high] = [sorted[tail], sorted[last - tail]];
  // If the bulk is a single value, its width is the distance to the nearer extreme.
  const width = high - low || Math.min(low - sorted[0], sorted[last] - high) || Infinity;
  return [low - FENCE_WIDTHS * width, high + FENCE_WIDTHS * width];
}
