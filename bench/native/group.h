#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A group's read starts with its size, its time enabled and its time running. */
enum { HEAD_WORDS = 3, LARGEST_GROUP = 8 };

/* The same events, in the same order, as `eventMix` in bench/event-mix.ts. */
static const uint64_t event_mix[LARGEST_GROUP] = {
    PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES,
    PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_CPU_MIGRATIONS,
    PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
    PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_ALIGNMENT_FAULTS,
};

/* Opens the first `size` events of the mix as a disabled group. Returns its leader, or -1. */
static inline int open_group(int size, int pid, int cpu) {
  int leader = -1;
  for (int i = 0; i < size; i++) {
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = event_mix[i],
        .disabled = i == 0,
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0) return -1;
    if (i == 0) leader = fd;
  }
  return leader;
}

static inline int64_t clock_ns(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}
