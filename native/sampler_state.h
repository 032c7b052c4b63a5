/* What sampler.c, lane.c and writer.c share. */
#pragma once

#include <sched.h>

#include "encoding.h"
#include "ring.h"
#include "sampler.h"
#include "threads.h"

/* Stands before each lane's part of a sample. Parts with the same demands and order are joined. */
struct piece {
  uint64_t demands; /* samples asked for so far, this one included */
  uint64_t order;   /* 0 for one that was asked for, else the number of its deadline */
  uint64_t tick;
  int64_t base_ns;
  size_t bytes;
};

/* Stands before the marks of a sample that was asked for. */
struct note {
  uint64_t demands; /* as in its pieces */
  size_t bytes;
};

struct lane {
  _Alignas(128) struct sampler *sampler; /* aligned so that no two lanes share a cache line */
  const struct block *blocks;
  size_t block_count;
  size_t max_piece_bytes;
  struct ring ring;
  pthread_t thread;
  bell wake;
  _Atomic int tid;
  _Atomic uint64_t demands_met;
  _Atomic uint64_t flushes_due;
  _Atomic bool finished;

  /* For the lane's own thread. */
  uint64_t *words;
  uint64_t *last_words;
  uint8_t *encoded;
  uint64_t key;
  uint64_t samples_demanded;
  int64_t turn;

  /* For the writer. */
  struct piece next;
};

struct sampler {
  struct sampler_config config;
  struct lane *lanes;
  size_t lane_count;
  size_t lanes_started;
  cpu_set_t allowed_cpus[MAX_CPUS / CPU_SETSIZE];

  pthread_mutex_t asking; /* held by the one caller whose demand is being met */
  uint64_t samples_demanded;
  struct ring notes;

  /* Written before `demands` is raised, and not again until every lane has met that demand. */
  struct demand demand;
  int64_t demand_ns;
  int64_t start_ns;
  _Atomic uint64_t demands;
  bell demand_met;
  _Atomic bool abandoned;

  pthread_t writer;
  bool writer_started;
  bell writer_wake;
  uint8_t *chunk;
  size_t chunk_capacity;
  size_t max_sample_bytes;
};

void *lane_run(void *lane);
void *writer_run(void *sampler);

/* Room for an ordinary piece, and for the last one after it. */
static inline bool lane_has_room(const struct lane *lane) {
  return lane->ring.size - ring_used(&lane->ring) >= 2 * lane->max_piece_bytes;
}

/* Lets a lane that gets no time on its CPU, as under a real-time task, read it from another. */
void lane_unpin(const struct lane *lane);

/* Tells the lanes to end without another sample. */
void sampler_abandon(struct sampler *sampler);
