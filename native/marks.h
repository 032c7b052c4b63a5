/*
 * Turns the lines that a command writes to a pipe into samples that carry them. A line leaves the
 * pipe only once its sample has been taken, so a writer can wait for that with FIONREAD.
 */
#pragma once

#include "sampler.h"

struct marks;

/*
 * Borrows the sampler and `pipe`, which is non-blocking and open for writing too, so that it never
 * ends. With `watch` a thread takes lines as they come. Returns 0 or a negative errno.
 */
int marks_create(struct sampler *sampler, int pipe, bool watch, struct marks **created);

/* Takes a sample if whole lines are waiting. False if the sink is too far behind for that. */
bool marks_take(struct marks *marks, int64_t fixed_ns);

/* Takes the last sample, with all that is still waiting. */
void marks_finish(struct marks *marks, struct demand last);

void marks_destroy(struct marks *marks);
