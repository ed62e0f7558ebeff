import type { Instruction, Value } from "./builder.js";

/**
 * Gives each value a register, by linear scan. There is no spilling: a kernel that needs more registers than `available`
 * has is an error at build time.
 */
export function allocateRegisters(
  instructions: readonly Instruction[],
  available: Record<string, readonly number[]>,
): Map<Value, number> {
  const dyingAt = new Map<number, Value[]>();
  for (const [value, position] of findLastUses(instructions))
    dyingAt.set(position, [...(dyingAt.get(position) ?? []), value]);
  const free = Object.fromEntries(Object.entries(available).map(([type, registers]) => [type, registers.toReversed()]));
  const registers = new Map<Value, number>();
  instructions.forEach((instruction, position) => {
    const { op, operands, result } = instruction;
    const dying = dyingAt.get(position) ?? [];
    const release = (value: Value): unknown => free[value.type].push(registers.get(value) as number);
    // A result may take the register of the operand that x86 overwrites: the addend of a multiply-add, or else the first.
    const overwritten = operands[op === "f32x4.relaxed_madd" ? 2 : 0];
    for (const value of dying) if (value === overwritten) release(value);
    if (result && !registers.has(result)) {
      const register = free[result.type].pop();
      if (register === undefined) throw new Error(`There are not enough ${result.type} registers for "${op}".`);
      registers.set(result, register);
    }
    for (const value of dying) if (value !== overwritten) release(value);
  });
  return registers;
}

function valuesOf({ operands, result, at }: Instruction): Value[] {
  return [...operands, result, at?.base, at?.index].filter((one) => typeof one === "object");
}

/** A value that is defined before a loop and used in it stays in use until the loop's end. */
function findLastUses(instructions: readonly Instruction[]): Map<Value, number> {
  const [definitions, lastUses] = [new Map<Value, number>(), new Map<Value, number>()];
  const loopStarts: number[] = [];
  instructions.forEach((instruction, position) => {
    for (const value of valuesOf(instruction)) {
      if (!definitions.has(value)) definitions.set(value, position);
      lastUses.set(value, position);
    }
    if (instruction.op === "loop") loopStarts.push(position);
    if (instruction.op !== "endLoop") return;
    const start = loopStarts.pop() as number;
    for (const [value, lastUse] of lastUses)
      if (lastUse > start && (definitions.get(value) as number) < start) lastUses.set(value, position);
  });
  return lastUses;
}
