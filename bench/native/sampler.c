/*
 * The least that a periodic sampler can do: a pinned thread for each CPU, grouped reads at absolute
 * deadlines, and deltas as varints into a buffered file.
 *
 *   sampler OUTPUT GROUPS INTERVAL_MS SECONDS CPU...
 *
 * Prints "go" when sampling starts. Writes OUTPUT.CPU for each CPU, and at the end OUTPUT, with a
 * line "tick,nanoseconds" for each sample of the first CPU.
 */
#define _GNU_SOURCE
#include "group.h"
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { WORDS = HEAD_WORDS + LARGEST_GROUP, LONGEST_VARINT = 10 };

struct worker {
  pthread_t thread;
  int cpu;
  int *leaders;
  FILE *file;
  int64_t *times_ns; /* By tick; 0 where the deadline was missed. */
};

static int groups;
static int64_t interval_ns, start_ns, ticks;

static uint8_t *put_varint(uint8_t *at, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)value | 0x80;
  *at++ = (uint8_t)value;
  return at;
}

static void sample(struct worker *worker, uint64_t (*last)[WORDS], int64_t time_ns) {
  uint8_t bytes[(groups * WORDS + 1) * LONGEST_VARINT];
  uint8_t *at = put_varint(bytes, (uint64_t)time_ns);
  for (int group = 0; group < groups; group++) {
    uint64_t words[WORDS];
    if (read(worker->leaders[group], words, sizeof words) != sizeof words) err(1, "read");
    for (int i = 1; i < WORDS; i++) {
      at = put_varint(at, words[i] - last[group][i]);
      last[group][i] = words[i];
    }
  }
  if (fwrite_unlocked(bytes, (size_t)(at - bytes), 1, worker->file) != 1) err(1, "write");
}

static void *work(void *argument) {
  struct worker *worker = argument;
  uint64_t(*last)[WORDS] = calloc((size_t)groups, sizeof *last);
  cpu_set_t own;
  CPU_ZERO(&own);
  CPU_SET(worker->cpu, &own);
  if (sched_setaffinity(0, sizeof own, &own)) warn("CPU %d is read remotely", worker->cpu);
  prctl(PR_SET_TIMERSLACK, 1);
  for (int64_t tick = 1; tick <= ticks;) {
    int64_t due_ns = start_ns + tick * interval_ns;
    struct timespec due = {due_ns / 1000000000, due_ns % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    worker->times_ns[tick] = clock_ns(CLOCK_MONOTONIC) - start_ns;
    sample(worker, last, worker->times_ns[tick]);
    tick = (clock_ns(CLOCK_MONOTONIC) - start_ns) / interval_ns + 1;
  }
  if (fclose(worker->file)) err(1, "write");
  free(last);
  return NULL;
}

static void prepare(struct worker *worker, int cpu, const char *output) {
  char path[4096];
  snprintf(path, sizeof path, "%s.%d", output, cpu);
  worker->cpu = cpu;
  if (!(worker->file = fopen(path, "w"))) err(1, "%s", path);
  setvbuf(worker->file, malloc(1 << 16), _IOFBF, 1 << 16);
  worker->times_ns = calloc((size_t)ticks + 1, sizeof(int64_t));
  worker->leaders = calloc((size_t)groups, sizeof(int));
  for (int group = 0; group < groups; group++) {
    if ((worker->leaders[group] = open_group(LARGEST_GROUP, -1, cpu)) < 0) err(1, "CPU %d", cpu);
  }
  for (int group = 0; group < groups; group++) ioctl(worker->leaders[group], PERF_EVENT_IOC_ENABLE, 0);
}

int main(int argc, char **argv) {
  if (argc < 6) errx(2, "usage: sampler OUTPUT GROUPS INTERVAL_MS SECONDS CPU...");
  groups = atoi(argv[2]);
  interval_ns = (int64_t)(atof(argv[3]) * 1e6);
  ticks = (int64_t)(atof(argv[4]) * 1e9) / interval_ns + 1;
  int count = argc - 5;
  struct worker *workers = calloc((size_t)count, sizeof *workers);
  for (int i = 0; i < count; i++) prepare(&workers[i], atoi(argv[5 + i]), argv[1]);

  start_ns = clock_ns(CLOCK_MONOTONIC);
  for (int i = 0; i < count; i++) {
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i])) errx(1, "no thread");
  }
  puts("go");
  fflush(stdout);
  for (int i = 0; i < count; i++) pthread_join(workers[i].thread, NULL);

  FILE *times = fopen(argv[1], "w");
  if (!times) err(1, "%s", argv[1]);
  for (long long tick = 1; tick <= ticks; tick++) {
    long long time_ns = workers[0].times_ns[tick];
    if (time_ns) fprintf(times, "%lld,%lld\n", tick, time_ns);
  }
  return fclose(times) != 0;
}
