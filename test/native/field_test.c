#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../native/field.h"
#include "check.h"

static int file;
static uint64_t words[WORD_HEAD + 2];

/* Stands in for the C library's, so that a counter can move between two reads of its halves. */
static int reads;
static uint64_t gain_per_read;

static void put(int64_t offset, uint64_t value) { CHECK(pwrite(file, &value, 8, offset) == 8); }

ssize_t pread(int fd, void *into, size_t bytes, off_t offset) {
  const ssize_t got = syscall(SYS_pread64, fd, into, bytes, offset);
  uint64_t value = 0;
  if (gain_per_read && syscall(SYS_pread64, file, &value, 8, 0) == 8) put(0, value + gain_per_read);
  reads++;
  return got;
}

static struct block block_of(uint32_t values, size_t count, const struct field *items) {
  struct fields *fields = calloc(1, sizeof *fields + count * sizeof *items);
  fields->count = count;
  memcpy(fields->items, items, count * sizeof *items);
  for (size_t i = 0; i < count; i++) fields->items[i].fd = file;
  fields_map(fields);
  return (struct block){.values = values, .fields = fields};
}

static uint64_t read_at(const struct block *block, int64_t time_ns, int64_t turn) {
  block_read(block, (struct pass){0, time_ns, turn}, words);
  return words[WORD_HEAD];
}

static void narrow_counters_are_widened_and_gauges_are_not(void) {
  for (unsigned bits = 32; bits <= 48; bits += 4) {
    const uint64_t range = UINT64_C(1) << bits;
    struct block block = block_of(2, 2, (struct field[]){{.bits = bits, .modulus = range}, {.shift = 56, .bits = 7}});
    put(0, (UINT64_C(0xc8) << 56) + range - 5);
    reads = 0;
    CHECK(read_at(&block, 0, 0) == range - 5 && words[WORD_HEAD + 1] == 0x48 && reads == 1);
    put(0, (UINT64_C(0x21) << 56) + 7);
    CHECK(read_at(&block, 1, 0) == range + 7 && words[WORD_HEAD + 1] == 0x21);
    fields_free(block.fields);
  }
}

static void text_wraps_at_its_own_range_and_junk_fails(void) {
  struct block block = block_of(1, 1, &(struct field){ACCESS_TEXT, .bits = 64, .modulus = 262143328850});
  CHECK(pwrite(file, "262143000000\n", 13, 0) == 13);
  const uint64_t before = read_at(&block, 0, 0);
  CHECK(pwrite(file, "671150\n", 7, 0) == 7 && read_at(&block, 1, 0) - before == 1000000);
  CHECK(pwrite(file, "N/A (no PMA)\n", 13, 0) == 13);
  read_at(&block, 2, 0);
  CHECK(words[WORD_STATE] == STATE_FAILED);
  fields_free(block.fields);
}

static void a_carry_between_halves_does_not_tear(void) {
  struct block block = block_of(1, 1, &(struct field){ACCESS_HALVES, .bits = 48});
  gain_per_read = 10;
  for (uint64_t start = (UINT64_C(3) << 32) - 45; start < UINT64_C(3) << 32; start += 10) {
    put(0, start);
    CHECK(read_at(&block, 0, 0) - start <= 40);
  }
  gain_per_read = 0;
  fields_free(block.fields);
}

static void upkeep_follows_wraps_and_a_late_read_is_overdue(void) {
  struct block block = block_of(1, 1, &(struct field){ACCESS_MAPPED_HALF, .offset = 8, .bits = 8, .modulus = 256});
  block.fields->wrap_ns = 256;
  for (int64_t time = 0; time < 1000; time += 100) {
    put(8, (uint64_t)time);
    block_keep_up(&block, (struct pass){0, time, 0});
  }
  put(8, 1000);
  CHECK(read_at(&block, 1000, 0) == 1000 && words[WORD_STATE] == STATE_READ);
  block_keep_up(&block, (struct pass){0, 1300, 0});
  read_at(&block, 1301, 0);
  CHECK(words[WORD_STATE] == STATE_OVERDUE);
  fields_free(block.fields);
}

static void steps_into_and_out_of_changed_controls_are_disturbed(void) {
  struct block block = block_of(1, 2, (struct field[]){{.bits = 48}, {.offset = 8, .bits = 64, .operand = 7}});
  const uint64_t controls[] = {7, 9, 7, 7};
  const uint64_t states[] = {STATE_VERIFIED, STATE_DISTURBED, STATE_DISTURBED, STATE_VERIFIED};
  for (int i = 0; i < 4; i++) {
    put(8, controls[i]);
    read_at(&block, i, 0);
    CHECK(words[WORD_STATE] == states[i]);
  }
  fields_free(block.fields);
}

static void a_block_counts_only_in_its_own_turns(void) {
  struct block block = block_of(1, 1, &(struct field){.bits = 48, .modulus = UINT64_C(1) << 48});
  block.timed = true;
  block.fields->turn = 1;
  block.fields->turns = 3;
  uint64_t counter = 500;
  CHECK(read_at(&block, 0, 0) == 0);
  for (int64_t turn = 1; turn <= 6; turn++) {
    put(0, counter += (turn - 1) % 3 == 1 ? 7 : 1000);
    block_keep_up(&block, (struct pass){0, turn * 10, BETWEEN_TURNS});
    block_keep_up(&block, (struct pass){0, turn * 10, turn});
  }
  CHECK(read_at(&block, 60, 6) == 14 && words[WORD_ENABLED] == 60 && words[WORD_RUNNING] == 20);
  fields_free(block.fields);
}

int main(void) {
  file = memfd_create("registers", 0);
  CHECK(ftruncate(file, 4096) == 0);
  RUN(narrow_counters_are_widened_and_gauges_are_not);
  RUN(text_wraps_at_its_own_range_and_junk_fails);
  RUN(a_carry_between_halves_does_not_tear);
  RUN(upkeep_follows_wraps_and_a_late_read_is_overdue);
  RUN(steps_into_and_out_of_changed_controls_are_disturbed);
  RUN(a_block_counts_only_in_its_own_turns);
}
