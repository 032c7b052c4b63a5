import { closeFile, writeFully } from "../host/output-file.js";
import type { RunHeader } from "../model/run.js";
import { encodeEnding, encodeOpening } from "../recording/encode.js";
import type { Session } from "./session.js";
import { startSampling } from "./start-sampling.js";

/**
 * Samples a session into an open file, and closes that. The sampler writes to it directly, so no
 * JavaScript runs until the end. `onStart` is called once the first sample has been taken.
 */
export async function recordSession(
  session: Session,
  file: { readonly fd: number; readonly path: string },
  onStart?: (stop: () => void) => void,
  header: RunHeader = session.header,
): Promise<void> {
  const { open, timeline, schedule } = session;
  try {
    writeFully(file.fd, file.path, encodeOpening(header, open.layout));
    const sampling = startSampling(open, timeline, schedule, file);
    const running = session.run(sampling);
    onStart?.(() => sampling.stop());
    await running;
    writeFully(file.fd, file.path, encodeEnding({ exitStatus: await session.exitStatus() }));
  } finally {
    closeFile(file.fd, file.path);
  }
}
