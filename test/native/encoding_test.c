#include <sys/mman.h>
#include <unistd.h>

#include "../../native/crc32.h"
#include "../../native/encoding.h"
#include "../../native/ring.h"
#include "check.h"

static void crc_matches_the_published_check_value(void) {
  CHECK(crc32_of((const uint8_t *)"123456789", 9) == 0xcbf43926);
  CHECK(crc32_of(NULL, 0) == 0);
}

static void varints_are_leb128(void) {
  uint8_t bytes[MAX_VARINT_BYTES];
  CHECK(varint_put(bytes, 624485) == bytes + 3 && !memcmp(bytes, "\xe5\x8e\x26", 3));
  CHECK(varint_put(bytes, UINT64_MAX) == bytes + MAX_VARINT_BYTES && bytes[9] == 1);
}

static void a_block_is_absolute_and_then_steps(void) {
  const struct block block = {.values = 1, .timed = true};
  uint64_t last[5] = {STATE_SKIPPED};
  uint8_t out[64];
  CHECK(block_encode(out, &block, (uint64_t[]){STATE_READ, 101, 10, 9, 5}, last, 100) == out + 5);
  CHECK(!memcmp(out, "\x08\x02\x14\x01\x0a", 5));
  CHECK(block_encode(out, &block, (uint64_t[]){STATE_FAILED, 0, 0, 0, 0}, last, 0) == out + 1);
  CHECK(out[0] == STATE_FAILED);
  CHECK(block_encode(out, &block, (uint64_t[]){STATE_READ, 200, 13, 12, 4}, last, 200) == out + 5);
  CHECK(!memcmp(out, "\x00\x00\x06\x00\x01", 5));
}

static void the_widest_block_fits_its_bound(void) {
  const struct block block = {.values = 1, .timed = true};
  const uint64_t far = UINT64_C(1) << 63;
  uint64_t last[5] = {STATE_SKIPPED};
  uint8_t *out = malloc(block_max_bytes(&block));
  CHECK(block_encode(out, &block, (uint64_t[]){STATE_READ, far, far, 0, far}, last, 0) == out + 41);
  free(out);
}

static void a_ring_wraps_anywhere(void) {
  struct ring ring = {.bytes = malloc(7), .size = 7};
  for (int turn = 0; turn < 20; turn++) {
    char text[4];
    ring_put(&ring, (const uint8_t *)"abcde", 5);
    ring_peek(&ring, 1, text, 4);
    CHECK(ring_used(&ring) == 5 && !memcmp(text, "bcde", 4));
    ring_drop(&ring, 5);
  }
  free(ring.bytes);
}

static void a_read_that_goes_wrong_has_a_state(void) {
  const uint64_t group[] = {2, 30, 20, 7, 8};
  const int fd = memfd_create("group", 0);
  CHECK(write(fd, group, sizeof group) == sizeof group);
  const struct pass pass = {0, 99, 0};
  uint64_t words[WORD_HEAD + 3];

  block_read(&(struct block){.fd = fd, .values = 2}, pass, words);
  CHECK(!memcmp(words, (uint64_t[]){STATE_READ, 99, 30, 20, 7, 8}, 48));
  block_read(&(struct block){.fd = fd, .values = 3}, pass, words);
  CHECK(words[WORD_STATE] == STATE_OFFLINE);
  block_read(&(struct block){.fd = fd, .values = 1}, pass, words);
  CHECK(words[WORD_STATE] == STATE_FAILED);
  close(fd);
  block_read(&(struct block){.fd = fd, .values = 2}, pass, words);
  CHECK(words[WORD_STATE] == STATE_FAILED);
}

int main(void) {
  RUN(crc_matches_the_published_check_value);
  RUN(varints_are_leb128);
  RUN(a_block_is_absolute_and_then_steps);
  RUN(the_widest_block_fits_its_bound);
  RUN(a_ring_wraps_anywhere);
  RUN(a_read_that_goes_wrong_has_a_state);
}
