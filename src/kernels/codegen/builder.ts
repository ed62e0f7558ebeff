// The vector builder. A kernel is a TypeScript function that runs once, at build time, and describes its loops to a
// builder. The result is a list of instructions, which `wasm.ts` or `x86.ts` translates. Instructions have
// WebAssembly's names, whatever the width of their vectors.
//
// No operation combines different lanes, and sums are taken in a fixed order, so a kernel gives the same bits at every width.

/** What a kernel must know of the machine that it is generated for. */
export interface Target {
  /** How many float32 values the widest vector holds. */
  readonly lanes: number;
  /** Whether a multiply-add rounds once. */
  readonly fma: boolean;
  /** For a matrix product, from tall to short: a tile's height in rows, and its widths in vectors, from wide to narrow. */
  readonly tiles: readonly (readonly [height: number, widths: readonly number[]])[];
  /** Whether to apply an activation to a tile while it is in registers. That is faster, and takes more code. */
  readonly fuse: boolean;
  /** How many constants an inner loop may keep in registers. */
  readonly spareRegisters: number;
}

/** An integer or address, or a vector. It stands for a register. */
export interface Value {
  readonly type: "i32" | "v128" | "f32" | "f64";
}
type Integer = Value | number;

/** The address base + index · scale + offset, in bytes. */
export interface Location {
  readonly base: Value;
  readonly index?: Value;
  readonly scale?: number;
  readonly offset?: number;
}

export interface Instruction {
  readonly op: string;
  readonly result?: Value;
  readonly operands: readonly (Value | number)[];
  readonly at?: Location;
  readonly lanes: number;
}

/** A number that the caller passes. `expression` is the JavaScript that reads it from the kernel's arguments. */
export interface Argument {
  readonly expression: string;
}

export class Builder {
  readonly instructions: Instruction[] = [];
  /** The arguments that the kernel has read, in the order in which they are passed. */
  readonly arguments: { expression: string; float: boolean }[] = [];
  /** The width of the vectors in the instructions that are being added. */
  lanes = 4;

  constructor(readonly target: Target) {}

  /** Adds any instruction. A kernel that uses one which `x86.ts` lacks is for WebAssembly alone. */
  emit(op: string, operands: readonly (Value | number)[], type: Value["type"] = "v128", at?: Location): Value {
    const result = { type };
    this.instructions.push({ op, result, operands, at, lanes: this.lanes });
    return result;
  }

  /** Adds an instruction that has no result, or that overwrites `result`. */
  effect(op: string, operands: readonly (Value | number)[], at?: Location, result?: Value): void {
    this.instructions.push({ op, result, operands, at, lanes: this.lanes });
  }

  // Arguments.
  int = (argument: Argument): Value => this.emit("int", [this.indexOf(argument, false)], "i32");
  pointer = (argument: Argument): Value => this.emit("pointer", [this.indexOf(argument, false)], "i32");
  /** The size of that many float32 values. */
  bytes = (argument: Argument): Value => this.times(this.int(argument), 4);
  /** The argument in every lane. */
  float = (argument: Argument): Value => this.emit("float", [this.indexOf(argument, true)]);

  // Integers and addresses.
  plus = (a: Value, b: Integer): Value => this.emit("i32.add", [a, b], "i32");
  minus = (a: Value, b: Integer): Value => this.emit("i32.sub", [a, b], "i32");
  times = (a: Value, b: Integer): Value => this.emit("i32.mul", [a, b], "i32");
  /** `step` is a power of two. */
  roundDown = (a: Value, step: number): Value => this.emit("i32.and", [a, -step], "i32");
  /** A copy that `increase` or `assign` may change. */
  variable = (start: Integer): Value => this.emit("copy", [start], typeof start === "number" ? "i32" : start.type);
  increase = (variable: Value, by: Integer): void => this.effect("i32.add", [variable, by], undefined, variable);

  // Vectors of float32.
  constant = (value: number): Value => this.emit("constant", [value]);
  load = (at: Location): Value => this.emit("v128.load", [], "v128", at);
  /** A byte for each lane, as a number from 0 to 255. */
  loadBytes = (at: Location): Value => this.emit("loadBytes", [], "v128", at);
  /** One number in every lane. */
  splat = (at: Location): Value => this.emit("v128.load32_splat", [], "v128", at);
  store = (at: Location, value: Value): void => this.effect("v128.store", [value], at);
  assign = (variable: Value, value: Value): void => this.effect("copy", [value], undefined, variable);
  add = (a: Value, b: Value): Value => this.emit("f32x4.add", [a, b]);
  sub = (a: Value, b: Value): Value => this.emit("f32x4.sub", [a, b]);
  mul = (a: Value, b: Value): Value => this.emit("f32x4.mul", [a, b]);
  div = (a: Value, b: Value): Value => this.emit("f32x4.div", [a, b]);
  /** `min` and `max` return `a` if either is NaN, so that a fault is not hidden. */
  min = (a: Value, b: Value): Value => this.emit("f32x4.pmin", [a, b]);
  max = (a: Value, b: Value): Value => this.emit("f32x4.pmax", [a, b]);
  clamp = (value: Value, low: Value, high: Value): Value => this.min(this.max(value, low), high);
  /** `value` in the lanes where a < b, and 0 in the others; and the reverse. */
  ifLess = (a: Value, b: Value, value: Value): Value => this.emit("ifLess", [a, b, value]);
  unlessLess = (a: Value, b: Value, value: Value): Value => this.emit("unlessLess", [a, b, value]);

  /** a · b + c. This is the only place where the `portable` backend differs from the others. */
  multiplyAdd(a: Value, b: Value, c: Value): Value {
    return this.target.fma ? this.emit("f32x4.relaxed_madd", [a, b, c]) : this.add(this.mul(a, b), c);
  }

  /** sum += a · b */
  accumulate(sum: Value, a: Value, b: Value): void {
    if (this.target.fma) this.effect("f32x4.relaxed_madd", [a, b, sum], undefined, sum);
    else this.assign(sum, this.multiplyAdd(a, b, sum));
  }

  /** if (a < b) body() */
  when(a: Value, b: Integer, body: () => void): void {
    this.effect("if", [a, b]);
    body();
    this.effect("endIf", []);
  }

  /** for (; index < end; index += step) body() */
  loop(index: Value, end: Value, step: Integer, body: () => void): void {
    const start = this.instructions.length;
    this.effect("loop", [index, end]);
    body();
    this.increase(index, step);
    this.effect("endLoop", [index, end]);
    this.hoistConstants(start);
  }

  withLanes(lanes: number, body: () => void): void {
    const outer = this.lanes;
    this.lanes = lanes;
    body();
    this.lanes = outer;
  }

  /** Calls `body` with the byte offset of each vector in `count` values: the widest vectors first, then those of four. */
  forEachVector(count: Value, body: (offset: Value) => void): void {
    const offset = this.variable(0);
    for (const lanes of new Set([this.target.lanes, 4]))
      this.withLanes(lanes, () => this.strips(offset, count, lanes, () => body(offset)));
  }

  /** Advances the byte offset by `width` values at a time, while that many are left of `count`, rounded up to four. */
  strips(offset: Value, count: Value, width: number, body: () => void): void {
    this.loop(offset, this.times(this.minus(count, width - 4), 4), 4 * width, body);
  }

  private indexOf({ expression }: Argument, float: boolean): number {
    const index = this.arguments.findIndex((known) => known.expression === expression);
    return index >= 0 ? index : this.arguments.push({ expression, float }) - 1;
  }

  /** Loads the constants of an innermost loop once, before it, as far as there are registers for them. */
  private hoistConstants(start: number): void {
    const loop = this.instructions.splice(start);
    const innermost = loop.filter(({ op }) => op === "loop").length === 1;
    const hoisted = new Map<string, Value | undefined>();
    const replacements = new Map<unknown, Value | undefined>();
    const rest = loop.filter((instruction) => {
      const { op, operands, result } = instruction;
      const key = `${op} ${operands[0]}`;
      if (!innermost || (op !== "constant" && op !== "float")) return true;
      if (!hoisted.has(key)) {
        if (hoisted.size >= this.target.spareRegisters) return true;
        hoisted.set(key, result);
        this.instructions.push(instruction);
      }
      replacements.set(result, hoisted.get(key));
      return false;
    });
    for (const instruction of rest)
      this.instructions.push({
        ...instruction,
        operands: instruction.operands.map((one) => replacements.get(one) ?? one),
      });
  }
}
