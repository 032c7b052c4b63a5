/*
 * Starts a command behind the launcher's gate. Node's child_process would copy Node's address
 * space, drop inherited descriptors and add a sixth to our start-up time.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct child {
  pid_t pid;
  int gate; /* -1 once it has been opened or closed */
};

struct child_config {
  char **argv; /* the launcher's; argv[1] is filled in with the gate */
  char **environment;
  const int *descriptors; /* to pass on under the same numbers */
  size_t descriptor_count;
};

/* Returns once the launcher waits at the gate: 0, or a negative errno. */
int child_spawn(const struct child_config *config, struct child *child);

/* Opens the gate. Returns 0 once the command has replaced the launcher, or why it could not. */
int child_release(struct child *child);

/* Makes a launcher that still waits exit. */
void child_call_off(struct child *child);

/* Waits for the end, and returns the status as a shell reports it, or a negative errno. */
int child_wait(pid_t pid);

/* From now on, signals that are sent to this process go on to this child while it lives. */
void child_forward_signals(pid_t pid);

/* The last signal that asked this process to end since forwarding began, or 0. */
int child_interruption(void);
