/*
 * busy FROM_MS WINDOW_MS CPU...
 *
 * Keeps every CPU busy reading the clock. A step that takes too long is time that something else
 * had the CPU: another thread or an interrupt. Prints the nanoseconds so lost within the window,
 * summed over the CPUs.
 */
#define _GNU_SOURCE
#include "group.h"
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* Reading the clock takes a tenth of this or less, and no interrupt is shorter. */
enum { LONGEST_STEP_NS = 500 };

struct worker {
  pthread_t thread;
  int cpu;
  int64_t lost_ns;
};

static int64_t from_ns, to_ns;

static void *work(void *argument) {
  struct worker *worker = argument;
  cpu_set_t own;
  CPU_ZERO(&own);
  CPU_SET(worker->cpu, &own);
  if (sched_setaffinity(0, sizeof own, &own)) err(1, "CPU %d", worker->cpu);
  for (int64_t last = 0, now; (now = clock_ns(CLOCK_MONOTONIC)) < to_ns; last = now) {
    if (last >= from_ns && now - last > LONGEST_STEP_NS) worker->lost_ns += now - last;
  }
  return NULL;
}

int main(int argc, char **argv) {
  if (argc < 4) errx(2, "usage: busy FROM_MS WINDOW_MS CPU...");
  from_ns = clock_ns(CLOCK_MONOTONIC) + atoll(argv[1]) * 1000000;
  to_ns = from_ns + atoll(argv[2]) * 1000000;
  const int count = argc - 3;
  struct worker *workers = calloc((size_t)count, sizeof *workers);
  for (int i = 0; i < count; i++) {
    workers[i].cpu = atoi(argv[3 + i]);
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i])) errx(1, "no thread");
  }
  long long lost_ns = 0;
  for (int i = 0; i < count; i++) {
    pthread_join(workers[i].thread, NULL);
    lost_ns += workers[i].lost_ns;
  }
  printf("%lld\n", lost_ns);
}
