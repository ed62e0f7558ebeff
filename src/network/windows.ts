// The geometry of a convolution along one axis.

/** Output i has `size` taps, which read the inputs from i · stride − padding on. There are ⌈inputs / stride⌉ outputs. */
export type Window = Readonly<Record<"size" | "stride" | "padding", number>>;

/** `count` neighbouring cells from `first` on, which meet as many taps from `tap` on. */
export type Span = Readonly<Record<"first" | "tap" | "count", number>>;

/** For each output, the inputs that it reads. */
export function forwardSpans({ size, stride, padding }: Window, inputs: number): Span[] {
  return Array.from({ length: Math.ceil(inputs / stride) }, (_, output) => {
    const start = output * stride - padding;
    const first = Math.max(0, start);
    return { first, tap: first - start, count: Math.min(inputs, start + size) - first };
  });
}

/** Runs of neighbouring outputs that use the same taps. Each has its first output's span and `index`, and its `length`. */
export function groupSpans(spans: readonly Span[]): (Span & { index: number; length: number })[] {
  const groups: ReturnType<typeof groupSpans> = [];
  for (const [index, span] of spans.entries()) {
    const last = groups.at(-1);
    if (last?.tap === span.tap && last.count === span.count) last.length++;
    else groups.push({ ...span, index, length: 1 });
  }
  return groups;
}

/** From one output to the next, the tap that reads a given input falls by `stride`. In this order, those taps are neighbours. */
export function tapOrder({ size, stride }: Window): number[] {
  return [...Array(size).keys()].sort((one, other) => (one % stride) - (other % stride) || other - one);
}

/** For each input, the outputs that read it. `tap` is a position in `tapOrder`. */
export function backwardSpans(window: Window, inputs: number): Span[] {
  const { size, stride, padding } = window;
  const order = tapOrder(window);
  return Array.from({ length: inputs }, (_, input) => {
    const first = Math.max(0, Math.ceil((input + padding - size + 1) / stride));
    const end = Math.min(Math.ceil(inputs / stride), Math.floor((input + padding) / stride) + 1);
    return { first, tap: order.indexOf(input + padding - first * stride), count: end - first };
  });
}
