// Stands for a game in another process or language: a paddle that catches falling fruit. Each connection is a game.
// Run `node examples/websocket/server.js [PORT]`.
import { WebSocketServer } from "ws";

const server = new WebSocketServer({ host: "127.0.0.1", port: Number(process.argv[2] ?? 8765) });
server.on("listening", () => console.log(`ws://127.0.0.1:${server.address().port}`));
server.on("connection", (socket) => {
  const game = { paddle: 0, fruit: 0, height: 0 };
  socket.on("message", (data) => {
    const { seed, move } = JSON.parse(data);
    if (seed !== undefined) Object.assign(game, { paddle: 4, fruit: seed % 9, height: 8 });
    else Object.assign(game, { paddle: Math.max(0, Math.min(8, game.paddle + move)), height: game.height - 1 });
    socket.send(JSON.stringify(game));
  });
});
