import { badInput } from "../errors/pmu-error.js";
import { requireAll } from "../sampling/shortage.js";
import { ThreadSession } from "../sampling/thread-session.js";
import { reportFailure } from "./failure.js";
import { failedAfterwards, type Job } from "./measuring.js";

/** As `runSession`, for a command whose threads are counted one by one. */
export async function runThreadSession(
  { system, plan, options }: Job,
  use: (session: ThreadSession) => Promise<void>,
): Promise<number> {
  if (!options.launch) throw badInput("There is no command to run.", "Add -- COMMAND.");
  const session = new ThreadSession(system, plan, options.launch);
  let failed = false;
  try {
    if (options.strict) requireAll(session.header);
    await use(session);
  } catch (error) {
    if (!session.started) throw error;
    failed = true;
    reportFailure(error);
  } finally {
    session.close();
  }
  return (await session.exited) || (failed ? failedAfterwards : 0);
}
