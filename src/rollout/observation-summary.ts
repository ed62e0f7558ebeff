import { crc32 } from "../formats/checksum.js";
import type { Layout } from "../spaces/layout.js";
import { newestFrame, type ObservationRows } from "../spaces/values.js";

/** For telling whether two observations are the same: a row's numbers, followed by a checksum of its images, if it has any. */
export function summaryOf(layout: Layout, rows: ObservationRows, row: number): Float64Array {
  const numbers = rows.observations.subarray(row * layout.size, (row + 1) * layout.size);
  const frame = newestFrame(layout, rows, row);
  return frame ? Float64Array.from([...numbers, crc32(frame)]) : numbers;
}
