import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// The slow tests: random runs, fuzzing, kills, and those that start many processes. `npm run test:all` adds them to `npm test`.
const THOROUGH = [
  "src/hosts/boundaries/envelope-fuzz.test.ts",
  "src/plan/{confinement,noninterference}.test.ts",
  "test/adapters/{examples,gateways,langchain,mastra,openai-agents}.test.ts",
  "test/audit/{kills,replay-log,search}.test.ts",
  "test/flows/soundness.test.ts",
  "test/hooks/{corpus,large-folder,process,real-hosts,shell}.test.ts",
  "test/invariants/*.test.ts",
  "test/mcp/{command,compatibility,frames,http,messages,remote,servers}.test.ts",
  "test/proxy/planted.test.ts",
  "test/runtime/{arguments-fuzz,limits}.test.ts",
  "test/service/{command,fuzz,scale,webhook}.test.ts",
  "test/setup/{doctor,init,moving,no-worse}.test.ts",
];

export default defineConfig({
  test: {
    globalSetup: ["test/build.js"],
    // Many tests wait on processes of their own, so even a small machine is worth three at a time.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "quick", include: ["{src,test}/**/*.test.ts"], exclude: THOROUGH } },
      { extends: true, test: { name: "thorough", include: THOROUGH } },
    ],
  },
});
