#include "chase.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "reader.h"

struct line {
  _Alignas(64) const struct line *next;
};

enum { MAX_NODES = 1024, STEPS = 100000, LAPS = 7 };

static int bind_to_node(void *memory, size_t bytes, int node) {
  unsigned long nodes[MAX_NODES / 64] = {0};
  if (node >= MAX_NODES) return -EINVAL;
  nodes[node / 64] = 1ul << node % 64;
  return syscall(SYS_mbind, memory, bytes, MPOL_BIND, nodes, MAX_NODES + 1, 0) ? -errno : 0;
}

/* Sattolo's shuffle makes one cycle through them all, in an order that no prefetcher can guess. */
static void link_at_random(struct line *lines, size_t count) {
  uint64_t random = 0x9e3779b97f4a7c15;
  for (size_t i = 0; i < count; i++) lines[i].next = &lines[i];
  for (size_t i = count - 1; i > 0; i--) {
    random ^= random << 13, random ^= random >> 7, random ^= random << 17;
    const struct line *next = lines[i].next;
    lines[i].next = lines[random % i].next;
    lines[random % i].next = next;
  }
}

/* The quickest lap is the one that nothing interrupted. */
static int64_t quickest_lap_ns(const volatile struct line *line) {
  int64_t quickest_ns = INT64_MAX;
  for (int lap = 0; lap < LAPS; lap++) {
    const int64_t start_ns = monotonic_ns();
    for (int step = 0; step < STEPS; step++) line = line->next;
    const int64_t lap_ns = monotonic_ns() - start_ns;
    if (lap_ns < quickest_ns) quickest_ns = lap_ns;
  }
  return quickest_ns;
}

int64_t chase_latency_ps(size_t bytes, int node) {
  struct line *lines = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (lines == MAP_FAILED) return -errno;
  madvise(lines, bytes, MADV_NOHUGEPAGE);
  int64_t result = node < 0 ? 0 : bind_to_node(lines, bytes, node);
  if (result == 0) {
    link_at_random(lines, bytes / sizeof *lines);
    result = quickest_lap_ns(lines) * 1000 / STEPS;
  }
  munmap(lines, bytes);
  return result;
}
