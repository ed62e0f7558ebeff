import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { formatNumber } from "../../base/format.js";
import type { Line, Plot } from "../../reports/plot.js";

const COLOURS = 8;
const darkMode = matchMedia("(prefers-color-scheme: dark)");

const variableOf = (colour: number): string => `--line-${colour % COLOURS}`;

function Swatch({ colour }: { colour: number }): VNode {
  return <span class="swatch" style={{ background: `var(${variableOf(colour)})` }} />;
}

export function Legend({ lines }: { lines: readonly Pick<Line, "label" | "colour">[] }): VNode {
  return (
    <ul class="legend">
      {lines.map(({ label, colour }) => (
        <li key={colour}>
          <Swatch colour={colour} />
          {label}
        </li>
      ))}
    </ul>
  );
}

/** A chart. Its caption shows each line's value at the pointer, or the last value if the pointer is elsewhere. */
export function Chart({ plot, height = 220 }: { plot: Plot; height?: number }): VNode {
  const container = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot>(undefined);
  const [dark, setDark] = useState(darkMode.matches);
  const [pointer, setPointer] = useState(Infinity);
  const { title, xLabel, yLabel, lines, range } = plot;
  // uPlot can update only its data in place, so a change to any of these creates a new chart.
  const configKey = JSON.stringify([dark, xLabel, yLabel, range, lines.map(({ colour }) => colour)]);

  useEffect(() => {
    const element = container.current as HTMLDivElement;
    const made = new uPlot(optionsOf(plot, element, height, setPointer), dataOf(lines), element);
    const sizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    const onScheme = (): void => setDark(darkMode.matches);
    chart.current = made;
    sizes.observe(element);
    darkMode.addEventListener("change", onScheme);
    return () => {
      darkMode.removeEventListener("change", onScheme);
      sizes.disconnect();
      made.destroy();
    };
  }, [configKey]);
  useEffect(() => chart.current?.setData(dataOf(lines)), [lines]);

  return (
    <figure class="card chart">
      <figcaption>
        <h3>{title}</h3>
        {lines
          .filter(({ marks }) => !marks)
          .slice(-COLOURS)
          .map(({ x, y, colour }) => (
            <span key={colour} class="reading">
              <Swatch colour={colour} />
              {formatNumber(y.findLast((value, index) => value !== null && x[index] <= pointer) ?? null)}
            </span>
          ))}
      </figcaption>
      <div
        ref={container}
        role="img"
        aria-label={`${title}: ${yLabel} against ${xLabel}`}
        style={{ height: `${height}px` }}
      />
    </figure>
  );
}

function dataOf(lines: readonly Line[]): uPlot.AlignedData {
  const tables = lines.map(({ x, y, band = [] }) => [x, y, ...band] as unknown as uPlot.AlignedData);
  return tables.length > 0 ? uPlot.join(tables) : [[]];
}

function optionsOf(
  { lines, xLabel, yLabel, range }: Plot,
  element: HTMLElement,
  height: number,
  onPointer: (x: number) => void,
): uPlot.Options {
  const style = getComputedStyle(element);
  const series: uPlot.Series[] = [{}];
  const bands: uPlot.Band[] = [];
  for (const { colour, band, marks } of lines) {
    const stroke = style.getPropertyValue(variableOf(colour));
    const points = {
      show: true,
      width: 0,
      size: marks === "dots" ? 5 : 13,
      fill: marks === "dots" ? `${stroke}80` : style.color,
    };
    // A lone point makes no line, so it is shown as a dot.
    const lone = { show: (self: uPlot) => self.data[0].length === 1 };
    series.push(marks ? { paths: () => null, points } : { stroke, width: 2, spanGaps: true, points: lone });
    if (!band) continue;
    series.push(...band.map(() => ({ width: 0, spanGaps: true, points: { show: false } })));
    bands.push({ series: [series.length - 1, series.length - 2], fill: `${stroke}30` });
  }
  const axis = (label: string): uPlot.Axis => ({
    label,
    labelSize: 18,
    font: `12px ${style.fontFamily}`,
    labelFont: `12px ${style.fontFamily}`,
    stroke: style.getPropertyValue("--muted"),
    grid: { stroke: style.getPropertyValue("--rule"), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map(formatTick),
  });
  const fixed = range && { range: [...range] as [number, number] };
  return {
    width: element.clientWidth,
    height,
    series,
    bands,
    legend: { show: false },
    scales: { x: { time: false, ...fixed }, y: { ...fixed } },
    cursor: { show: !range, y: false, points: { show: false }, drag: { x: false } },
    axes: [
      { ...axis(xLabel), size: 26 },
      {
        ...axis(yLabel),
        space: 26,
        size: (_, labels) => 12 + 7 * Math.max(3, ...(labels ?? []).map(({ length }) => length)),
      },
    ],
    hooks: {
      setCursor: [
        (self) => onPointer((self.cursor.left ?? -1) < 0 ? Infinity : self.posToVal(self.cursor.left ?? 0, "x")),
      ],
    },
  };
}

/** Formats an axis tick. Ticks that are at least 500 apart are abbreviated, as in 250k and 1.5M. */
function formatTick(tick: number, _index: number, ticks: readonly number[]): string {
  const step = Math.abs(ticks[1] - ticks[0]);
  if (step >= 500 && Math.abs(tick) < 1e15)
    return tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 6 });
  const plain = Number(tick.toPrecision(12));
  return step < 1e-4 && Math.abs(tick) < 1e-3 && plain !== 0 ? plain.toExponential() : `${plain}`;
}
