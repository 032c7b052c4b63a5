import { closeFile, writeFully } from "../host/output-file.js";
import { encodeEnding, encodeOpening } from "../recording/encode.js";
import type { Session } from "./session.js";
import { startSampling } from "./start-sampling.js";

/**
 * Samples a session into an open file, and closes that. The sampler writes to it directly, so no
 * JavaScript runs until the end. `during` is called once the first sample has been taken.
 */
export async function recordSession(
  session: Session,
  file: { readonly fd: number; readonly path: string },
  during?: () => void,
): Promise<void> {
  const { header, open, timeline, schedule } = session;
  try {
    writeFully(file.fd, file.path, encodeOpening(header, open.layout));
    const running = session.run(startSampling(open, timeline, schedule, file));
    during?.();
    await running;
    writeFully(file.fd, file.path, encodeEnding({ exitStatus: await session.exitStatus() }));
  } finally {
    closeFile(file.fd, file.path);
  }
}
