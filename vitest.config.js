import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// The slow tests: random runs, fuzzing, kills, and those that start many processes. `npm run test:all` adds them to `npm test`.
const THOROUGH = [
  "src/hosts/boundaries/{answer,envelope-fuzz}.test.ts",
  "src/plan/{confinement,differential,noninterference}.test.ts",
  "test/adapters/{examples,gateways,langchain,mastra,openai-agents}.test.ts",
  "test/audit/{kills,proofs,replay-log,search,verify}.test.ts",
  "test/exec/*.test.ts",
  "test/flows/{every-field,soundness}.test.ts",
  "test/hooks/{conversation,corpus,large-folder,process,real-hosts,shell}.test.ts",
  "test/invariants/*.test.ts",
  "test/mcp/{command,compatibility,frames,http,lists,messages,own-tools,remote,servers}.test.ts",
  "test/packs/{coding,flows,memory}.test.ts",
  "test/proxy/planted.test.ts",
  "test/runtime/{arguments-fuzz,growth,limits}.test.ts",
  "test/service/{access,command,console,console-team,fuzz,nodes,scale,webhook}.test.ts",
  "test/setup/{doctor,init,moving,no-worse,real-clients}.test.ts",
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
