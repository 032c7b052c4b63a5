/* The thread that joins the lanes' pieces into samples, and samples into chunks. */
#include <sys/prctl.h>
#include <time.h>

#include "sampler_state.h"

/* How long past a flush the writer waits for a lane before it takes notice. */
static const int64_t PATIENCE_NS = 500000000;

struct writer {
  struct sampler *sampler;
  struct chunk_head head;
  size_t chunk_bytes; /* 0 while no chunk is begun */
  uint64_t samples;
  uint64_t key;
  int error;
};

enum supply { SAMPLE_READY, LANE_BEHIND, ALL_TAKEN };

static bool piece_before(const struct piece *a, const struct piece *b) {
  return a->demands != b->demands ? a->demands < b->demands : a->order < b->order;
}

/* Finds the oldest sample. It is whole once every lane has either a piece waiting or finished. */
static enum supply find_oldest(struct sampler *sampler, struct piece *oldest) {
  enum supply supply = ALL_TAKEN;
  for (size_t i = 0; i < sampler->lane_count; i++) {
    struct lane *lane = &sampler->lanes[i];
    const bool finished = lane->finished; /* before the ring, which it fills first */
    lane->next.bytes = 0;
    if (ring_used(&lane->ring) == 0) {
      if (!finished) return LANE_BEHIND;
      continue;
    }
    ring_peek(&lane->ring, 0, &lane->next, sizeof lane->next);
    if (supply == ALL_TAKEN || piece_before(&lane->next, oldest)) *oldest = lane->next;
    supply = SAMPLE_READY;
  }
  return supply;
}

static void writer_flush(struct writer *writer) {
  struct sampler *sampler = writer->sampler;
  const struct sink *sink = &sampler->config.sink;
  if (writer->chunk_bytes && !writer->error) {
    chunk_seal(sampler->chunk, writer->chunk_bytes, writer->head);
    writer->error = sink->write(sink->context, sampler->chunk, writer->chunk_bytes);
    if (writer->error) sampler_abandon(sampler);
  }
  writer->chunk_bytes = 0;
}

static uint8_t *lane_take(struct lane *lane, const struct piece *sample, uint8_t *out) {
  if (lane->next.bytes == 0 || piece_before(sample, &lane->next)) {
    memset(out, STATE_SKIPPED, lane->block_count);
    return out + lane->block_count;
  }
  ring_peek(&lane->ring, sizeof lane->next, out, lane->next.bytes);
  ring_drop(&lane->ring, sizeof lane->next + lane->next.bytes);
  return out + lane->next.bytes;
}

static void writer_append(struct writer *writer, const struct piece *sample) {
  struct sampler *sampler = writer->sampler;
  const uint64_t key = sample->tick / sampler->config.key_ticks;
  /* A sample without a tick is absolute anyway. As a key it saves a damaged file's last reading. */
  const bool is_key = writer->samples == 0 || key > writer->key || sample->tick == 0;
  if (key > writer->key) writer->key = key;
  if (is_key || writer->chunk_bytes + sampler->max_sample_bytes > sampler->chunk_capacity) {
    writer_flush(writer);
  }
  if (writer->chunk_bytes == 0) {
    writer->head = (struct chunk_head){is_key, writer->samples, sample->base_ns, false};
    writer->chunk_bytes = CHUNK_HEAD_BYTES;
  }
  uint8_t *out = sampler->chunk + writer->chunk_bytes;
  out = varint_put(varint_put(out, sample->tick), (uint64_t)sample->base_ns);
  for (size_t i = 0; i < sampler->lane_count; i++) out = lane_take(&sampler->lanes[i], sample, out);
  writer->chunk_bytes = (size_t)(out - sampler->chunk);
  writer->samples++;
}

/* Marks follow the chunk that their sample ends. A note is whole before its sample is taken. */
static void writer_append_marks(struct writer *writer, const struct piece *sample) {
  struct sampler *sampler = writer->sampler;
  struct note note;
  if (ring_used(&sampler->notes) < sizeof note) return;
  ring_peek(&sampler->notes, 0, &note, sizeof note);
  if (note.demands > sample->demands) return;
  writer_flush(writer);
  ring_peek(&sampler->notes, sizeof note, sampler->chunk + CHUNK_HEAD_BYTES, note.bytes);
  ring_drop(&sampler->notes, sizeof note + note.bytes);
  writer->head = (struct chunk_head){false, writer->samples - 1, sample->base_ns, true};
  writer->chunk_bytes = CHUNK_HEAD_BYTES + note.bytes;
  writer_flush(writer);
}

static void unpin_starved_lanes(const struct sampler *sampler) {
  for (size_t i = 0; i < sampler->lane_count; i++) {
    if (ring_used(&sampler->lanes[i].ring) == 0) lane_unpin(&sampler->lanes[i]);
  }
}

void *writer_run(void *argument) {
  struct writer writer = {.sampler = argument};
  struct sampler *sampler = argument;
  const struct sampler_config *config = &sampler->config;
  const int64_t longest_wait_ns = config->interval_ns * (int64_t)config->flush_ticks + PATIENCE_NS;
  prctl(PR_SET_NAME, "pmukit-writer");

  int64_t overdue_ns = NEVER;
  for (;;) {
    const uint32_t seen = sampler->writer_wake;
    const uint64_t samples_before = writer.samples;
    struct piece sample = {0};
    enum supply supply;
    while ((supply = find_oldest(sampler, &sample)) == SAMPLE_READY) {
      writer_append(&writer, &sample);
      writer_append_marks(&writer, &sample);
    }
    writer_flush(&writer);
    if (supply == ALL_TAKEN) break;

    if (config->interval_ns && writer.samples > samples_before) {
      overdue_ns = monotonic_ns() + longest_wait_ns;
    } else if (monotonic_ns() >= overdue_ns) {
      /* One more wait: if the whole process was stopped, its lanes are just waking up too. */
      overdue_ns = NEVER;
      nanosleep(&(struct timespec){0, PATIENCE_NS / 5}, NULL);
      if (find_oldest(sampler, &sample) == LANE_BEHIND) unpin_starved_lanes(sampler);
      continue;
    }
    bell_wait(&sampler->writer_wake, seen, overdue_ns);
  }
  config->sink.end(config->sink.context, writer.error);
  return NULL;
}
