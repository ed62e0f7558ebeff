/** A panel of bars for each workload, as SVG. `panels` is { title: [[label, value, ours], …] }. */
export function drawChart(title, panels) {
  const text = (x, y, content, style = "") => `<text x="${x}" y="${y}" ${style}>${content}</text>`;
  const height = 40 + 22 * Object.values(panels)[0].length;
  const parts = Object.entries(panels).flatMap(([name, bars], panel) => {
    const [left, top] = [20 + 400 * (panel % 2), 66 + height * Math.floor(panel / 2)];
    const longest = Math.max(...bars.map(([, value]) => value));
    return [
      text(left, top, name, 'font-weight="bold"'),
      ...bars.flatMap(([label, value, ours], row) => {
        const [y, width] = [top + 10 + 22 * row, Math.round((190 * value) / longest)];
        return [
          text(left + 140, y + 13, label, 'text-anchor="end"'),
          `<rect x="${left + 148}" y="${y}" width="${width}" height="17" fill="${ours ? "#2563eb" : "#9ca3af"}"/>`,
          text(left + 154 + width, y + 13, Number(value.toPrecision(3))),
        ];
      }),
    ];
  });
  const size = `width="820" height="${50 + height * Math.ceil(Object.keys(panels).length / 2)}"`;
  const head = [
    `<title>${title}</title>`,
    `<rect ${size} fill="#fff"/>`,
    text(20, 30, title, 'font-size="16" font-weight="bold"'),
  ];
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#111">\n${[...head, ...parts].join("\n")}\n</svg>\n`;
}
