/*
 * The pipe for marks, and its keeper: a tiny process that reads it once we no longer do, even if
 * we were killed. Without one, a command that marks would block or die of SIGPIPE.
 */
#pragma once

/* Makes a named pipe and opens it for marks_create. Returns a descriptor or a negative errno. */
int keeper_make_pipe(const char *path);

/*
 * Starts the launcher as the keeper of a pipe; launcher.c has `argv`. Returns a descriptor, on whose
 * closing the keeper takes over, or a negative errno.
 */
int keeper_start(char *const argv[], const char *path);
