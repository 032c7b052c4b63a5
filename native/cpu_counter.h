/* The few instructions that differ by architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#define HAS_CPU_COUNTERS 1

static inline uint64_t cpu_counter_read(uint32_t counter) {
  uint32_t low, high;
  __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
  return (uint64_t)high << 32 | low;
}

static inline uint64_t cpu_clock_read(void) { return __builtin_ia32_rdtsc(); }

/* Retires exactly two instructions a turn. */
static inline void cpu_spin(uint64_t turns) {
  __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

#elif defined(__aarch64__)
#define HAS_CPU_COUNTERS 1

/* A system register is named in the instruction itself, so each counter needs its own. */
#define READ_REGISTER(name) __asm__ volatile("isb; mrs %0, " name : "=r"(value))
#define COUNTER(n) case n: READ_REGISTER("pmevcntr" #n "_el0"); break;
#define TEN_COUNTERS(tens)                                                               \
  COUNTER(tens##0) COUNTER(tens##1) COUNTER(tens##2) COUNTER(tens##3) COUNTER(tens##4) \
  COUNTER(tens##5) COUNTER(tens##6) COUNTER(tens##7) COUNTER(tens##8) COUNTER(tens##9)

static inline uint64_t cpu_counter_read(uint32_t counter) {
  uint64_t value;
  switch (counter) {
    TEN_COUNTERS() TEN_COUNTERS(1) TEN_COUNTERS(2) COUNTER(30)
    case 31: READ_REGISTER("pmccntr_el0"); break;
    default: READ_REGISTER("s3_3_c9_c4_0"); /* PMICNTR_EL0, the fixed instruction counter */
  }
  return value;
}

static inline uint64_t cpu_clock_read(void) {
  uint64_t value;
  READ_REGISTER("cntvct_el0");
  return value;
}

static inline void cpu_spin(uint64_t turns) {
  __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
}

#else
#define HAS_CPU_COUNTERS 0

static inline uint64_t cpu_counter_read(uint32_t counter) { return counter; }
static inline uint64_t cpu_clock_read(void) { return 0; }
static inline void cpu_spin(uint64_t turns) {
  while (--turns) __asm__ volatile("");
}
#endif

/* Runs CPUID on EAX, EBX, ECX and EDX in place, where there is such an instruction. */
static inline bool cpu_identify(uint32_t *registers) {
#if defined(__x86_64__)
  __asm__ volatile("cpuid"
                   : "+a"(registers[0]), "=b"(registers[1]), "+c"(registers[2]), "=d"(registers[3]));
  return true;
#else
  (void)registers;
  return false;
#endif
}
