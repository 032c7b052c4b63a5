/* The protocol is that of struct perf_event_mmap_page in perf_event_open(2). */
#include "user_read.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu_counter.h"
#include "reader.h"

typedef const volatile struct perf_event_mmap_page page;

struct user_pages {
  size_t count;
  page *members[];
};

/* Named here since the headers of kernels before 5.9 lack them. */
enum { CAN_READ_COUNTER = 1 << 2, CAN_READ_TIME = 1 << 3, SHORT_TIME = 1 << 5 };
enum { TIME_CYCLES_WORD = 10, TIME_MASK_WORD = 11 };

static void barrier(void) { __asm__ volatile("" ::: "memory"); }

struct user_pages *user_pages_map(const int *fds, size_t count) {
  if (!HAS_CPU_COUNTERS || count == 0) return NULL;
  struct user_pages *pages = calloc(1, sizeof *pages + count * sizeof(page *));
  if (!pages) return NULL;
  for (; pages->count < count; pages->count++) {
    void *mapped = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fds[pages->count], 0);
    if (mapped == MAP_FAILED) {
      user_pages_unmap(pages);
      return NULL;
    }
    pages->members[pages->count] = mapped;
  }
  return pages;
}

void user_pages_unmap(struct user_pages *pages) {
  if (!pages) return;
  for (size_t i = 0; i < pages->count; i++) munmap((void *)pages->members[i], (size_t)getpagesize());
  free(pages);
}

/* Nanoseconds since the kernel last wrote the page's times. */
static uint64_t page_age_ns(page *leader) {
  uint64_t cycles = cpu_clock_read();
  if (leader->capabilities & SHORT_TIME) {
    const volatile uint64_t *words = (const volatile uint64_t *)leader;
    cycles = words[TIME_CYCLES_WORD] + ((cycles - words[TIME_CYCLES_WORD]) & words[TIME_MASK_WORD]);
  }
  unsigned __int128 scaled = (unsigned __int128)cycles * leader->time_mult;
  return leader->time_offset + (uint64_t)(scaled >> leader->time_shift);
}

static bool member_read(page *member, uint64_t *value) {
  uint32_t sequence;
  do {
    sequence = member->lock;
    barrier();
    /* With user access switched off, arm64 leaves the capability set and only zeroes the index. */
    uint32_t index = member->index;
    unsigned spare_bits = 64u - member->pmc_width;
    if (!(member->capabilities & CAN_READ_COUNTER) || index == 0 || spare_bits > 63) return false;
    int64_t raw = (int64_t)(cpu_counter_read(index - 1) << spare_bits) >> spare_bits;
    *value = (uint64_t)member->offset + (uint64_t)raw;
    barrier();
  } while (member->lock != sequence);
  return true;
}

bool user_pages_read(const struct user_pages *pages, uint64_t *words) {
  page *leader = pages->members[0];
  uint32_t sequence;
  do {
    sequence = leader->lock;
    barrier();
    /* Stale times would hide multiplexing, so a count without fresh ones is no use. */
    if (!(leader->capabilities & CAN_READ_TIME)) return false;
    for (size_t i = 0; i < pages->count; i++) {
      if (!member_read(pages->members[i], words + WORD_HEAD + i)) return false;
    }
    uint64_t age_ns = page_age_ns(leader);
    words[WORD_ENABLED] = leader->time_enabled + age_ns;
    words[WORD_RUNNING] = leader->time_running + age_ns;
    barrier();
  } while (leader->lock != sequence);
  return true;
}
