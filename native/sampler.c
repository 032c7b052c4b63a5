#include <errno.h>
#include <stdlib.h>

#include "sampler_state.h"

enum {
  CHUNK_TARGET_BYTES = 256 << 10,
  MIN_RING_PIECES = 4,
  MAX_RING_BYTES = 32 << 20, /* all lanes together */
  TYPICAL_WORD_BYTES = 3,
  MAX_NOTE_BYTES = sizeof(struct note) + MAX_MARK_BYTES,
};

/* How long a caller waits for a lane to be given its CPU before moving it to another. */
static const int64_t STARVED_NS = 500000000;

/* Touched now, so that sampling takes no page faults and memory does not creep up. */
static void *allocate_resident(size_t bytes) {
  volatile uint8_t *memory = calloc(1, bytes);
  for (size_t at = 0; memory && at < bytes; at += 4096) memory[at] = 0;
  return (void *)memory;
}

static int lane_allocate(struct lane *lane) {
  const struct sampler *sampler = lane->sampler;
  size_t words = 0;
  lane->max_piece_bytes = sizeof(struct piece);
  for (size_t i = 0; i < lane->block_count; i++) {
    words += block_words(&lane->blocks[i]);
    lane->max_piece_bytes += block_max_bytes(&lane->blocks[i]);
  }
  const size_t wanted =
      sampler->config.ring_samples * (sizeof(struct piece) + words * TYPICAL_WORD_BYTES);
  const size_t share = MAX_RING_BYTES / sampler->lane_count;
  lane->ring.size = (wanted < share ? wanted : share) + MIN_RING_PIECES * lane->max_piece_bytes;
  lane->ring.bytes = allocate_resident(lane->ring.size);
  lane->encoded = malloc(lane->max_piece_bytes);
  lane->words = calloc(words, sizeof *lane->words);
  lane->last_words = calloc(words, sizeof *lane->last_words);
  return lane->ring.bytes && lane->encoded && lane->words && lane->last_words ? 0 : -ENOMEM;
}

static bool starts_lane(const struct block *blocks, size_t i) {
  return i == 0 || blocks[i].cpu != blocks[i - 1].cpu;
}

static int sampler_allocate(struct sampler *sampler, const struct sampler_config *config) {
  const struct block *blocks = config->blocks;
  sampler->config = *config;
  size_t count = 0;
  for (size_t i = 0; i < config->block_count; i++) count += starts_lane(blocks, i);
  sampler->lanes = aligned_alloc(_Alignof(struct lane), count * sizeof(struct lane));
  if (!sampler->lanes) return -ENOMEM;
  memset(sampler->lanes, 0, count * sizeof(struct lane));
  for (size_t i = 0; i < config->block_count; i++) {
    if (starts_lane(blocks, i)) {
      sampler->lanes[sampler->lane_count].sampler = sampler;
      sampler->lanes[sampler->lane_count++].blocks = &blocks[i];
    }
    sampler->lanes[sampler->lane_count - 1].block_count++;
  }

  sampler->max_sample_bytes = 2 * MAX_VARINT_BYTES;
  for (size_t i = 0; i < count; i++) {
    if (lane_allocate(&sampler->lanes[i])) return -ENOMEM;
    sampler->max_sample_bytes += sampler->lanes[i].max_piece_bytes;
  }
  sampler->chunk_capacity = CHUNK_HEAD_BYTES + CHUNK_TARGET_BYTES + sampler->max_sample_bytes;
  sampler->chunk = malloc(sampler->chunk_capacity);
  sampler->notes.size = 4 * MAX_NOTE_BYTES;
  sampler->notes.bytes = malloc(sampler->notes.size);
  return sampler->chunk && sampler->notes.bytes ? 0 : -ENOMEM;
}

static int sampler_start_threads(struct sampler *sampler) {
  if (sched_getaffinity(0, sizeof sampler->allowed_cpus, sampler->allowed_cpus)) return -errno;
  for (; sampler->lanes_started < sampler->lane_count; sampler->lanes_started++) {
    struct lane *lane = &sampler->lanes[sampler->lanes_started];
    int error = thread_start(&lane->thread, lane_run, lane);
    if (error) return error;
  }
  int error = thread_start(&sampler->writer, writer_run, sampler);
  sampler->writer_started = error == 0;
  return error;
}

int sampler_create(const struct sampler_config *config, struct sampler **created) {
  if (!config->block_count || !config->flush_ticks || !config->key_ticks) return -EINVAL;
  if (config->interval_ns && config->flush_ticks > (uint64_t)(NEVER / 2 / config->interval_ns)) {
    return -EINVAL;
  }
  struct sampler *sampler = calloc(1, sizeof *sampler);
  if (!sampler) return -ENOMEM;
  sampler->asking = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  int error = sampler_allocate(sampler, config);
  if (!error) error = sampler_start_threads(sampler);
  if (error) sampler_destroy(sampler);
  else *created = sampler;
  return error;
}

static void await_lane(struct sampler *sampler, const struct lane *lane) {
  int64_t starved_ns = monotonic_ns() + STARVED_NS;
  for (;;) {
    const uint32_t seen = sampler->demand_met;
    if (lane->finished || lane->demands_met == sampler->demands) return;
    if (bell_wait(&sampler->demand_met, seen, starved_ns)) continue;
    for (size_t i = 0; i < sampler->lane_count; i++) {
      if (sampler->lanes[i].demands_met < sampler->demands) lane_unpin(&sampler->lanes[i]);
    }
    starved_ns = monotonic_ns() + STARVED_NS;
  }
}

/* Leaves a demand's marks for the writer. As in the lanes, room is kept for those of the last. */
static bool leave_note(struct sampler *sampler, struct demand demand) {
  const size_t room = sampler->notes.size - ring_used(&sampler->notes);
  if (room < (demand.kind == DEMAND_LAST_SAMPLE ? 1u : 2u) * MAX_NOTE_BYTES) return false;
  const struct note note = {sampler->samples_demanded + 1, demand.mark_bytes};
  ring_put(&sampler->notes, (const uint8_t *)&note, sizeof note);
  ring_put(&sampler->notes, (const uint8_t *)demand.marks, note.bytes);
  return true;
}

static bool meet_demand(struct sampler *sampler, struct demand demand) {
  for (size_t i = 0; i < sampler->lane_count && demand.kind == DEMAND_SAMPLE; i++) {
    if (!lane_has_room(&sampler->lanes[i])) return false;
  }
  if (demand.mark_bytes && !leave_note(sampler, demand)) return false;
  sampler->samples_demanded += demand.kind != DEMAND_UPKEEP;
  sampler->demand = demand;
  sampler->demand_ns = pass_now((struct pass){sampler->config.origin_ns, demand.fixed_ns, 0});
  if (sampler->demands == 0) sampler->start_ns = sampler->demand_ns;
  sampler->demands++;
  for (size_t i = 0; i < sampler->lane_count; i++) bell_ring(&sampler->lanes[i].wake);
  for (size_t i = 0; i < sampler->lane_count; i++) await_lane(sampler, &sampler->lanes[i]);
  if (demand.kind == DEMAND_SAMPLE && demand.tick == 0) bell_ring(&sampler->writer_wake);
  return true;
}

bool sampler_sample(struct sampler *sampler, struct demand demand) {
  pthread_mutex_lock(&sampler->asking);
  const bool met = meet_demand(sampler, demand);
  pthread_mutex_unlock(&sampler->asking);
  return met;
}

void sampler_abandon(struct sampler *sampler) {
  sampler->abandoned = true;
  for (size_t i = 0; i < sampler->lanes_started; i++) {
    lane_unpin(&sampler->lanes[i]);
    bell_ring(&sampler->lanes[i].wake);
  }
}

void sampler_destroy(struct sampler *sampler) {
  sampler_abandon(sampler);
  for (size_t i = 0; i < sampler->lanes_started; i++) thread_join(sampler->lanes[i].thread);
  if (sampler->writer_started) thread_join(sampler->writer);
  for (size_t i = 0; i < sampler->lane_count; i++) {
    struct lane *lane = &sampler->lanes[i];
    free(lane->ring.bytes);
    free(lane->encoded);
    free(lane->words);
    free(lane->last_words);
  }
  free(sampler->lanes);
  free(sampler->notes.bytes);
  free(sampler->chunk);
  free(sampler);
}
