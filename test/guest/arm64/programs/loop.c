/*
 * loop TURNS [CALLS]: runs the loop, then makes CALLS getppid system calls.
 * All else takes the same number of instructions for arguments of the same length.
 */
#include "loop.h"
#include <sys/syscall.h>

static uint64_t parse(const char *digits) {
  uint64_t value = 0;
  while (*digits) value = value * 10 + (uint64_t)(*digits++ - '0');
  return value;
}

static void call(long number) {
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = 0;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8) : "memory");
}

/* A new process's stack holds the argument count, then the arguments. */
void run(char **stack) {
  loop(parse(stack[2]));
  for (uint64_t calls = stack[3] ? parse(stack[3]) : 0; calls > 0; calls--) call(SYS_getppid);
  call(SYS_exit);
}

__asm__(".globl _start\n_start: mov x0, sp\n b run");
