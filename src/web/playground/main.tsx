import "./style.css";
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { MazeLesson } from "./maze-lesson.js";
import type { PlaygroundConfig } from "./session.js";
import { TrainView } from "./train-view.js";
import { VarianceLesson } from "./variance-lesson.js";

/** The Train view stays mounted while the lesson is shown, so that training continues. */
function Playground({ session }: { session: PlaygroundConfig }): VNode {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const lesson = hash === "#lesson";
  return (
    <div class="stack">
      <header class="row">
        <h1>policygrad</h1>
        <p class="muted grow">Reinforcement learning, in this tab</p>
        <nav class="row">
          <a href="#train" aria-current={lesson ? undefined : "page"}>
            Train
          </a>
          <a href="#lesson" aria-current={lesson ? "page" : undefined}>
            Lesson
          </a>
        </nav>
      </header>
      <main class="stack">
        <TrainView session={session} visible={!lesson} />
        {lesson && <MazeLesson />}
        {lesson && <VarianceLesson />}
      </main>
    </div>
  );
}

const session = await (await fetch("session.json")).json();
document.body.replaceChildren();
render(<Playground session={session} />, document.body);
