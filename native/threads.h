/* Threads, and the one way in which they wait. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define NEVER INT64_MAX

/* Starts a thread with a small stack that takes no signals. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, void *(*body)(void *), void *argument);
void thread_join(pthread_t thread);
void thread_detach(pthread_t thread);

enum { MAX_CPUS = 8192 };

/* Keeps the calling thread on one CPU. Returns 0 or a negative errno. */
int thread_pin(int cpu);

/* A bell counts its rings. Note the count, look for work, then wait: no ring can be lost. */
typedef _Atomic uint32_t bell;

void bell_ring(bell *which);

/* Sleeps while the count is `seen`, until a time on CLOCK_MONOTONIC. False if that time came. */
bool bell_wait(bell *which, uint32_t seen, int64_t deadline_ns);
