/** The frames that a player has seen before its current one, oldest first. Before the start of an episode they are black. */
export class FrameStack {
  private readonly earlier: Uint8Array;

  /** `frames` counts the current frame too. */
  constructor(frameSize: number, frames = 1) {
    this.earlier = new Uint8Array((frames - 1) * frameSize);
  }

  clear(): void {
    if (this.earlier.length > 0) this.earlier.fill(0);
  }

  /** Fills `to`, which may hold fewer frames than this stack, with the latest ones. */
  copyTo(to: Uint8Array): void {
    to.set(this.earlier.subarray(this.earlier.length - to.length));
  }

  push(frame: Uint8Array | undefined): void {
    const { earlier } = this;
    if (frame && earlier.length > 0) earlier.copyWithin(0, frame.length).set(frame, earlier.length - frame.length);
  }
}
