import type { VNode } from "preact";

interface Props {
  label: string;
  value: number;
  choices: readonly number[];
  describe(choice: number): string;
  onChange(choice: number): void;
}

export function NumberSelect({ label, value, choices, describe, onChange }: Props): VNode {
  return (
    <select aria-label={label} value={value} onChange={({ currentTarget }) => onChange(Number(currentTarget.value))}>
      {choices.map((choice) => (
        <option key={choice} value={choice}>
          {describe(choice)}
        </option>
      ))}
    </select>
  );
}
