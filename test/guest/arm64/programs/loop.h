#include <stdint.h>

/* Exactly two instructions a turn. `turns` must not be 0. */
static inline void loop(uint64_t turns) {
  __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
}
