// In unit and learning tests, `threads: "auto"` is one thread. The test files already have a core each, so more would only spin.
import "policygrad";
import { platform } from "../../src/parallel/platform.js";

platform.cores = () => 1;
