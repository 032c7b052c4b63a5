import { describe, expect, it } from "vitest";
import { pack } from "../../src/plan/pack.js";
import { braces, core, metric, planOn, range, withCounters } from "./fixtures.js";

describe("packing thousands of bundles", () => {
  /** Bins hold four items, and no two items are alike. */
  function packed(bundles: number[][]) {
    let trials = 0;
    const fits = (items: readonly number[]) => ++trials > 0 && items.length <= 4;
    const bins = pack(bundles, { fits, shapeOf: String });
    expect(bundles.every((bundle, at) => bundle.every((item) => bins[at]?.has(item)))).toBe(true);
    return { bins: new Set(bins).size, trials };
  }

  it.each([
    ["single items", (n: number) => [n], 4],
    ["triples", (n: number) => range(3, 3 * n), 1],
  ])("tries each of many %s in a few bins only", (_, bundleOf, perBin) => {
    const { bins, trials } = packed(range(8000).map(bundleOf));
    expect(bins).toBe(8000 / perBin);
    // Trying every bin would take 8 million trials or more.
    expect(trials).toBeLessThan(400_000);
  });
});

it("gives each metric the braces that hold its events, though all have one in common", () => {
  const pairs = range(500).map((n) => [core("cycles"), core(`e${n}`)]);
  const { groups, metrics } = planOn(
    withCounters(4),
    pairs.map((events) => braces(...events)),
    pairs.map((events, n) => metric(`m${n}`, events)),
  );
  expect(metrics.map(({ inputs }) => Object.values(inputs).flat())).toEqual(
    groups.map(({ counters }) => counters),
  );
});
