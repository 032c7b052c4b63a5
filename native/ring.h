/* A ring of bytes between one producer and one consumer. Neither ever waits for the other. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

struct ring {
  uint8_t *bytes;
  size_t size;
  _Atomic uint64_t written;
  _Atomic uint64_t taken;
};

static inline size_t ring_used(const struct ring *ring) {
  const uint64_t taken = ring->taken;
  return (size_t)(ring->written - taken);
}

/* The producer has checked that there is room. */
static inline void ring_put(struct ring *ring, const uint8_t *from, size_t length) {
  const size_t at = ring->written % ring->size;
  const size_t first = length < ring->size - at ? length : ring->size - at;
  memcpy(ring->bytes + at, from, first);
  memcpy(ring->bytes, from + first, length - first);
  ring->written += length;
}

/* The consumer has checked that this much is there. */
static inline void ring_peek(const struct ring *ring, size_t skip, void *into, size_t length) {
  const size_t at = (ring->taken + skip) % ring->size;
  const size_t first = length < ring->size - at ? length : ring->size - at;
  memcpy(into, ring->bytes + at, first);
  memcpy((uint8_t *)into + first, ring->bytes, length - first);
}

static inline void ring_drop(struct ring *ring, size_t length) { ring->taken += length; }
