import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { drawMaze, drawMazePolicy } from "../../catalog/pictures/tabular.js";
import type { Mdp } from "../../tabular/mdp.js";
import { Table } from "../common/table.js";
import { computeMazeLesson, type MazeLesson as Lesson } from "./lessons.js";

const ARROWS = ["↑", "↓", "←", "→"];
const GOAL = 3;

export function MazeLesson(): VNode | null {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [lesson, setLesson] = useState<Lesson>();
  /** How many steps of the episode are shown. The value `steps.length + 1` shows the updated policy. */
  const [taken, setTaken] = useState(0);
  useEffect(() => void computeMazeLesson().then(setLesson), []);
  useEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!lesson || !context) return;
    const grid = lesson.mdp.grid as NonNullable<Mdp["grid"]>;
    drawMaze(context, grid, lesson.steps[taken]?.state ?? GOAL);
    drawMazePolicy(context, grid, taken > lesson.steps.length ? lesson.after : lesson.before);
  }, [lesson, taken]);
  if (!lesson) return null;

  const counted = lesson.steps.slice(0, taken);
  const { loss = 0, gradient = [] } = counted.at(-1) ?? {};
  const terms = lesson.steps.map((step, index) => {
    const term = step.loss - (lesson.steps[index - 1]?.loss ?? 0);
    const cells = [`${step.state + 1}`, ARROWS[step.action], `${step.reward}`, step.return.toFixed(6), term.toFixed(6)];
    return [`${index + 1}`, ...cells.map((cell) => (index < taken ? cell : ""))];
  });
  const gradientRows = [0, 1, 2].map((state) => [
    `${state + 1}`,
    ...ARROWS.map((_, action) => (gradient[4 * state + action] ?? 0).toFixed(6)),
  ]);
  return (
    <section class="stack chapter">
      <div>
        <h2>1. One episode, one gradient</h2>
        <p class="muted">
          The walker starts in cell 1, and reaching cell 4 pays 1. Each move has a chance of ¼, and the discount is
          0.95. Arrows show the policy, and each cell's shade and figure its value.
        </p>
      </div>
      <div class="halves">
        <div class="screen">
          <canvas ref={canvas} width={800} height={600} role="img" aria-label="The 2 by 2 maze" />
        </div>
        <div class="card stack">
          <div class="row">
            <button type="button" class="primary" onClick={() => setTaken((taken + 1) % (lesson.steps.length + 2))}>
              {["Next step", "Update the policy", "Start over"][Math.max(0, taken + 1 - lesson.steps.length)]}
            </button>
            <button type="button" onClick={() => setTaken(Math.max(0, taken - 1))}>
              Back
            </button>
          </div>
          <p class="narration" aria-live="polite">
            {narrate(lesson, taken)}
          </p>
          <Table
            label="The episode"
            rows={[
              ["Step", "Cell", "Move", "Reward", "Return G", "−G · log π"],
              ...terms,
              ["Loss", "", "", "", "", loss.toFixed(6)],
            ]}
          />
          <Table label="The gradient" rows={[["−∇loss, by cell", ...ARROWS], ...gradientRows]} />
        </div>
      </div>
    </section>
  );
}

function narrate({ steps, before, after }: Lesson, taken: number): string {
  if (taken === 0)
    return "The episode was 1 ↑ 3 ↓ 1 ← 1 → 2 ↑ 4. Each move is weighted by its return: the reward that followed, discounted for each step of the wait.";
  if (taken > steps.length) {
    return `θ moves by −∇loss, and the value of the start goes from ${before.objective.toFixed(3)} to ${after.objective.toFixed(3)}. Even the bad moves were encouraged: only over many episodes do the good ones win.`;
  }
  const { state, action, return: weight } = steps[taken - 1];
  return `In cell ${state + 1} it went ${ARROWS[action]}, for a return of ${weight.toFixed(3)}. That move's preference gains ¾ of the return, and each of the other three loses ¼ of it.`;
}
