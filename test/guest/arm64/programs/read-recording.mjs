// read-recording.mjs FILE: prints, as JSON, a recording's start and its first region.
import { openRecording } from "pmukit";

const recording = await openRecording(process.argv[2]);
const [region] = (await recording.totals()).by("region");
console.log(JSON.stringify({ startedAtMs: recording.startedAt.getTime(), region }));
