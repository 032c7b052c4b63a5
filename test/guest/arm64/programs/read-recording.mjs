// read-recording.mjs FILE: prints, as JSON, a recording's start, its intervals and its first region.
import { openRecording } from "pmukit";

const recording = await openRecording(process.argv[2]);
const intervals = [];
for await (const { time, counts } of recording.intervals()) {
  intervals.push({ time, ...counts.toJSON() });
}
const [region] = (await recording.totals()).by("region");
console.log(JSON.stringify({ startedAtMs: recording.startedAt.getTime(), intervals, region }));
