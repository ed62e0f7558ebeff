import type { VNode } from "preact";

interface Props {
  /** The first row is the heading. */
  rows: readonly (readonly (string | VNode)[])[];
  label: string;
}

/** A table that scrolls sideways, also by keyboard, if it is too wide. */
export function Table({ rows: [head, ...body], label }: Props): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the focus.
    <section class="table" tabIndex={0} aria-label={label}>
      <table>
        <thead>
          <tr>
            {head.map((cell, column) => (
              <th key={column} scope="col">
                {cell}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {body.map((row, index) => (
            <tr key={index}>
              {row.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
