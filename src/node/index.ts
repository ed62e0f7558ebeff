// `policygrad` in Node: the library, with threads, a BLAS, run folders, and environments from files and Gymnasium.
import * as api from "./api.js";
import { provideOwnPackage } from "./modules/own-package.js";
import { installNode } from "./platform/install.js";

installNode();
provideOwnPackage(async () => api);

export * from "./api.js";
