// An agent on a real physics engine, planck: fly a craft with two thrusters to a target, and hold it there.
// Run `policygrad train examples/hovercraft.ts --workers 2`.
import { Box, World } from "planck";
import { box, defineEnv, dict } from "policygrad";

const GRAVITY = 10;
const RANGE = 8;
const unbounded = (size: number) => box({ low: -Infinity, high: Infinity, shape: [size] });

export default defineEnv({
  name: "hovercraft",
  observationSpace: dict({ offset: unbounded(2), velocity: unbounded(2), tilt: unbounded(2) }),
  actionSpace: box({ low: 0, high: 1, shape: [2] }),
  maxSteps: 300,
  actionRepeat: 3, // the physics runs at 60 frames a second, and the pilot at 20
  create({ random }) {
    const launch = () => {
      const world = new World({ gravity: { x: 0, y: -GRAVITY }, allowSleep: false });
      const position = { x: random.uniform(-3, 3), y: random.uniform(-3, 3) };
      const craft = world.createDynamicBody({ position, linearDamping: 0.3, angularDamping: 2 });
      craft.createFixture(new Box(1, 0.25), { density: 1 });
      return { world, craft };
    };
    let { world, craft } = launch();
    const observe = () => {
      const [position, velocity] = [craft.getPosition(), craft.getLinearVelocity()];
      return {
        offset: [position.x, position.y],
        velocity: [velocity.x, velocity.y],
        tilt: [craft.getAngle(), craft.getAngularVelocity()],
      };
    };
    return {
      reset() {
        // A new world, so that nothing of the last episode is left in the engine.
        ({ world, craft } = launch());
        return observe();
      },
      step(throttles) {
        throttles.forEach((throttle, side) => {
          const force = craft.getWorldVector({ x: 0, y: throttle * GRAVITY * craft.getMass() });
          craft.applyForce(force, craft.getWorldPoint({ x: side - 0.5, y: 0 }));
        });
        world.step(1 / 60);
        const distance = Math.hypot(craft.getPosition().x, craft.getPosition().y);
        const terminated = distance > RANGE || Math.abs(craft.getAngle()) > Math.PI / 2;
        return { observation: observe(), reward: (1 - distance / RANGE) / 3, terminated, metrics: { distance } };
      },
    };
  },
});
