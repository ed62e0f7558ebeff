/** A fence is this many times the central range's width away from the central range. */
const FENCE_WIDTHS = 16;
/** The central range leaves out this fraction of the values, plus one value, at each end. */
const TAIL = 1 / 32;

/**
 * The range outside which a value is an outlier, as in Tukey's fences but far wider. It is the intersection of two
 * ranges: that of all the values, which finds rare garbage, and that of the distinct values, which finds a sentinel
 * such as 99999 however often it occurs. With only two distinct values, as in a flag, there are no outliers.
 */
export function outlierFences(values: Float64Array): [low: number, high: number] {
  const sorted = values.toSorted();
  const distinct = sorted.slice();
  let distinctCount = 1;
  for (let index = 1; index < sorted.length; index++)
    if (sorted[index] !== sorted[index - 1]) distinct[distinctCount++] = sorted[index];
  if (distinctCount < 3) return [-Infinity, Infinity];
  const [all, unique] = [fencesOf(sorted), fencesOf(distinct.subarray(0, distinctCount))];
  return [Math.max(all[0], unique[0]), Math.min(all[1], unique[1])];
}

function fencesOf(sorted: Float64Array): [low: number, high: number] {
  const last = sorted.length - 1;
  const tail = 1 + Math.floor(TAIL * sorted.length);
  const [low, high] = [sorted[tail], sorted[last - tail]];
  // If the central range is a single value, the distance to the nearer extreme is used as its width.
  const width = high - low || Math.min(low - sorted[0], sorted[last] - high) || Infinity;
  return [low - FENCE_WIDTHS * width, high + FENCE_WIDTHS * width];
}
