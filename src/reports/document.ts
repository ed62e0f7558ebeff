// A report as plain data. Node writes it into a page, whose script draws it.
import type { Plot } from "./plot.js";

export interface ReportSection {
  readonly heading: string;
  readonly note?: string;
  /** The first row is the heading. */
  readonly table?: readonly (readonly string[])[];
  readonly plots?: readonly Plot[];
}

export interface ReportDocument {
  readonly title: string;
  readonly summary: string;
  readonly sections: readonly ReportSection[];
}
