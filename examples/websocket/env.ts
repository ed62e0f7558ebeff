// An environment that plays a game over a WebSocket. Start server.js, then run
// `policygrad train examples/websocket/env.ts --steps 100000`. All the copies wait for the network side by side.
import { once } from "node:events";
import { box, defineEnv, discrete } from "policygrad";
import { WebSocket } from "ws";

export default ({ url = "ws://127.0.0.1:8765" }) =>
  defineEnv({
    name: "fruit",
    observationSpace: box({ low: 0, high: 8, shape: [3] }),
    actionSpace: discrete(3, { start: -1 }),
    async create({ random }) {
      const socket = new WebSocket(url);
      await once(socket, "open");
      const ask = async (message: object): Promise<number[]> => {
        socket.send(JSON.stringify(message));
        const [data] = await once(socket, "message");
        const { paddle, fruit, height } = JSON.parse(data);
        return [paddle, fruit, height];
      };
      return {
        // The game gets its luck from us, so that a run can be repeated.
        reset: () => ask({ seed: random.int(2 ** 31) }),
        async step(move) {
          const observation = await ask({ move });
          const [paddle, fruit, height] = observation;
          const caught = Number(paddle === fruit);
          return height > 0
            ? { observation, reward: 0, terminated: false }
            : { observation, reward: caught, terminated: true, metrics: { caught } };
        },
        close: () => socket.close(),
      };
    },
  });
