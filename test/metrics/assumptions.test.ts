import { expect, it } from "vitest";
import { measure } from "../../src/api/index.js";
import { simulateMachine } from "../../src/api/testing.js";

it("calls a task's share of a core an estimate, and whole cores' slots exact", async () => {
  using machine = await simulateMachine("demo");
  const retiring = async (scope: "thread" | "system") => {
    const options = { simulate: machine, scope, metrics: ["retiring"] };
    return (await measure(() => machine.advance("1s"), options)).counts.get("retiring");
  };
  const { value, ...ofTask } = await retiring("thread");
  expect(ofTask).toEqual({
    unit: "",
    status: "estimated",
    detail: expect.stringContaining("evenly"),
  });
  expect((await retiring("system")).status).toBe("exact");
});
