/** What an estimator knows of one segment: consecutive steps of one episode, oldest first. */
export interface Trajectory {
  readonly rewards: Float64Array;
  /** The critic's value of the observation at each step; zeros where there is no critic. */
  readonly values: Float64Array;
  /** The value of the observation that the last step led to, or 0 if the episode terminated there. */
  readonly finalValue: number;
  readonly terminated: boolean;
  /** How many steps of the episode came before these. */
  readonly firstStep: number;
}
