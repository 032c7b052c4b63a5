/** Set by `npm run trials`, which runs this folder's tests at full length. */
export const isTrial = process.env.PMUKIT_TRIALS !== undefined;

export const effort = <T>(quick: T, trial: T) => (isTrial ? trial : quick);

/** Says what a trial did, since "passed" does not show how far its cases got. */
export function tell(title: string, counts: Record<string, number>) {
  const figures = Object.entries(counts).map(([what, count]) => `${count} ${what}`);
  if (isTrial) process.stdout.write(`${title}: ${figures.join(", ")}\n`);
}
