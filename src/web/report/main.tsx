import "../common/style.css";
import { render, type VNode } from "preact";
import type { ReportDocument, ReportSection } from "../../reports/document.js";
import { Chart, Legend } from "../common/chart.js";
import { Table } from "../common/table.js";

function SectionView({ heading, note, table, plots }: ReportSection): VNode {
  const lines = new Map(plots?.flatMap((plot) => plot.lines).map((line) => [line.colour, line]));
  return (
    <section class="stack chapter">
      <div>
        <h2>{heading}</h2>
        {note && <p class="muted">{note}</p>}
      </div>
      {table && (
        <div class="card">
          <Table rows={table} label={heading} />
        </div>
      )}
      {plots && <Legend lines={[...lines.values()]} />}
      {plots && (
        <div class="charts">
          {plots.map((plot) => (
            <Chart key={plot.title} plot={plot} height={plots.length > 2 ? 200 : 320} />
          ))}
        </div>
      )}
    </section>
  );
}

const { title, summary, sections }: ReportDocument = JSON.parse(document.getElementById("data")?.textContent ?? "");
document.title = title;
render(
  <main class="stack">
    <header>
      <h1>{title}</h1>
      <p class="muted">{summary}</p>
    </header>
    {sections.map((section) => (
      <SectionView key={section.heading} {...section} />
    ))}
  </main>,
  document.body,
);
