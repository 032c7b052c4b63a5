import type { Counter } from "../../model/run.js";
import type { Sums } from "../sum.js";
import { summarise } from "../summarise.js";
import type { Row } from "../summary.js";
import {
  type Evidence,
  type Finding,
  figure,
  findingOf,
  grouped,
  type Span,
  type Statement,
  spanning,
} from "./finding.js";

/** Below this share of time counted, an estimate deserves a warning. */
const lowCoverage = 0.3;

const mostNames = 4;

/** The counters that were reset or reprogrammed, each with the step in which that first happened. */
export class Disturbances {
  readonly firstStep = new Map<number, Span>();

  note({ terms, sites }: Sums, step: Span): void {
    terms.forEach(({ verdict }, at) => {
      const counter = sites[at]?.counter as number;
      if (verdict?.reason !== "disturbed" || this.firstStep.has(counter)) return;
      this.firstStep.set(counter, step);
    });
  }

  /** Whether a counter had been disturbed by the time of a sample. */
  by(sample: number): (counter: number) => boolean {
    return (counter) => (this.firstStep.get(counter)?.fromSample ?? Infinity) < sample;
  }
}

function namesOf(rows: readonly Row[]): string {
  const names = [...new Set(rows.map(({ name }) => name))];
  const more = names.length - mostNames;
  const shown = more > 1 ? [...names.slice(0, mostNames), `${more} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : String(shown);
}

const cite = (rows: readonly Row[]): Evidence[] =>
  rows.map(({ name, where, value, unit, status, coverage }) => ({
    name,
    where,
    value,
    unit,
    status,
    coverage,
  }));

/** The total of each counter, whether or not it is shown. */
function counterRows(total: Sums): readonly Row[] {
  const events = total.header.counters.map(({ name }, at) => ({ name, counters: [at] }));
  return summarise({ ...total, header: { ...total.header, events, metrics: [] } }).values;
}

function disturbed(rows: readonly Row[], step: Span): Statement {
  const { fromSample, toSample } = step;
  const when = toSample - fromSample > 1 ? `between samples ${fromSample} and` : "at sample";
  return {
    kind: "disturbed",
    title: "Disturbed counters",
    text: `Something else reset or reprogrammed the counters of ${namesOf(rows)}, first ${when} ${toSample}. From then on they may count something else, so no finding uses them.`,
    advice: "Look for another profiler, such as perf, that ran at the same time.",
    evidence: cite(rows),
  };
}

const suspect = (rows: readonly Row[]): Statement => ({
  kind: "suspect",
  title: "Suspect counts",
  text: `${namesOf(rows)} failed a sanity check: ${rows[0]?.detail}. No finding uses a suspect value.`,
  evidence: cite(rows),
});

function thinlyCovered(rows: readonly Row[]): Statement {
  const value = Math.min(...rows.map(({ coverage = 1 }) => coverage));
  const extent = `as little as ${figure({ value, unit: "", share: true })}`;
  return {
    kind: "low-coverage",
    title: "Rough estimates",
    text: `${namesOf(rows)} had a counter for ${extent} of the time. Short phases can be far off.`,
    advice: "Count fewer events at once.",
    evidence: cite(rows),
  };
}

const userModeOnly = (rows: readonly Row[]): Statement => ({
  kind: "user-mode-only",
  title: "Kernel left out",
  text: `Work done in the kernel is not counted in ${namesOf(rows)}.`,
  advice: rows[0]?.remedy,
  evidence: cite(rows),
});

const noCounters = (rows: readonly Row[]): Statement => ({
  kind: "no-pmu",
  title: "No hardware counters",
  text: `Stalls in the cores or in memory cannot be seen: ${rows[0]?.detail}.`,
  evidence: cite(rows),
});

function missed({ missedSamples, samples }: Sums): Statement {
  const count = (name: string, value: number): Evidence => ({
    name,
    where: {},
    value,
    unit: "",
    status: "exact",
  });
  return {
    kind: "missed-samples",
    title: "Missed samples",
    text: `${grouped(missedSamples)} ${missedSamples === 1 ? "sample was" : "samples were"} missed or incomplete, beside ${grouped(samples)} taken. Totals lose nothing, but short peaks may be smoothed over.`,
    advice: "Sample less often, or leave the sampler a CPU.",
    evidence: [count("missed-samples", missedSamples), count("samples", samples)],
  };
}

/** What not to trust in a whole run. */
export function cautions(total: Sums, whole: Span, disturbances: Disturbances): Finding[] {
  const rows = counterRows(total);
  const caution = (statement: Statement, span = whole): Finding =>
    findingOf(statement, "caution", span, whole);
  const about = (
    say: (rows: Row[]) => Statement,
    test: (row: Row, at: number) => boolean,
  ): Finding[] => {
    const found = rows.filter(test);
    return found.length > 0 ? [caution(say(found))] : [];
  };
  const counter = (at: number): Counter => total.header.counters[at] as Counter;
  const [first] = disturbances.firstStep.values();
  const isDisturbed = (_: Row, at: number): boolean => disturbances.firstStep.has(at);
  return [
    ...(first ? [caution(disturbed(rows.filter(isDisturbed), first), spanning(first, whole))] : []),
    ...about(suspect, (row, at) => row.status === "suspect" && !isDisturbed(row, at)),
    ...about(thinlyCovered, ({ coverage = 1 }) => coverage < lowCoverage),
    ...(total.missedSamples > 0 ? [caution(missed(total))] : []),
    ...about(userModeOnly, (_, at) => counter(at).partial?.reason === "user-mode-only"),
    ...about(noCounters, ({ reason }) => reason === "no-pmu"),
  ];
}
