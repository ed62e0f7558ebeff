// A game's rules, with no drawing, clock or keyboard in them: jump over the rocks.
export class Runner {
  height = 0;
  climb = 0;
  rock = 30;
  over = false;

  constructor(private readonly random: () => number = Math.random) {}

  /** Advances one frame. */
  update(jump: boolean): void {
    if (jump && this.height === 0) this.climb = 0.5;
    this.height = Math.max(0, this.height + this.climb);
    this.climb = this.height > 0 ? this.climb - 0.04 : 0;
    this.rock = this.rock < -2 ? 15 + 25 * this.random() : this.rock - 0.4;
    this.over = Math.abs(this.rock) < 1 && this.height < 1;
  }
}
