// `policygrad/envs`: the built-in environments. The command line knows each export by its name in kebab case.

export { acrobot } from "./acrobot.js";
export { asteroids } from "./asteroids.js";
export { connectFour, connectFourGrid, ticTacToe } from "./board-games.js";
export { cartpole } from "./cartpole.js";
export { chase } from "./chase.js";
export { driving } from "./driving.js";
export { maze } from "./maze.js";
export { mountainCar, mountainCarContinuous } from "./mountain-car.js";
export { offsetBandit } from "./offset-bandit.js";
export { paddle } from "./paddle.js";
export { pendulum } from "./pendulum.js";
export { shortCorridor } from "./short-corridor.js";
export { snake } from "./snake.js";
export { sokoban } from "./sokoban.js";
export { tMaze } from "./t-maze.js";
