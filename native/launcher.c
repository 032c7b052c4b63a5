/*
 * pmukit-launcher GATE PROGRAM ARGV0 [ARG...]
 *
 * Says that it is ready on the socket GATE, waits there until the counters are attached, and then
 * becomes PROGRAM. If that fails it sends the errno back. Being tiny, it leaves the kernel next to
 * nothing to tear down on the command's account. On x86-64 and arm64 it uses no C library, so it
 * runs anywhere and LD_PRELOAD cannot reach it.
 *
 * pmukit-launcher --keep PIPE FOLDER ALIVE
 *
 * Waits for descriptor 0 to end, and then throws away what comes on descriptor 1, which is PIPE, for
 * as long as the path ALIVE exists or anyone has PIPE open. Removes PIPE and its FOLDER.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>

#if defined(__x86_64__)
__asm__(".globl _start\n_start: mov %rsp, %rdi\n call from_stack");

static long call(long number, long a, long b, long c) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return number;
}
#elif defined(__aarch64__)
__asm__(".globl _start\n_start: mov x0, sp\n bl from_stack");

static long call(long number, long a, long b, long c) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a;
  register long x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
}
#else
#include <unistd.h>
#define HOSTED

static long call(long number, long a, long b, long c) {
  long result = syscall(number, a, b, c);
  return result < 0 ? -errno : result;
}
#endif

enum { CALLED_OFF = 125, NOT_EXECUTABLE = 126, NOT_FOUND = 127 };

static void drain(long fd) {
  char discarded[4096];
  while (call(SYS_read, fd, (long)discarded, sizeof discarded) > 0) continue;
}

static int keep(const char *pipe, const char *folder, const char *alive) {
  const struct timespec nap = {0, 20000000};
  drain(0);
  for (drain(1); call(SYS_faccessat, AT_FDCWD, (long)alive, F_OK) != -ENOENT; drain(1)) {
    call(SYS_nanosleep, (long)&nap, 0, 0);
  }
  call(SYS_unlinkat, AT_FDCWD, (long)pipe, 0);
  call(SYS_unlinkat, AT_FDCWD, (long)folder, AT_REMOVEDIR);
  drain(1);
  return 0;
}

static int launch(long argc, char **argv, char **environment) {
  if (argc < 4) return CALLED_OFF;
  if (argv[1][0] == '-') return argc == 5 ? keep(argv[2], argv[3], argv[4]) : CALLED_OFF;
  long gate = 0;
  for (const char *digit = argv[1]; *digit; digit++) gate = gate * 10 + (*digit - '0');

  unsigned char byte = 0;
  call(SYS_fcntl, gate, F_SETFD, FD_CLOEXEC);
  if (call(SYS_write, gate, (long)&byte, 1) != 1) return CALLED_OFF;
  if (call(SYS_read, gate, (long)&byte, 1) != 1) return CALLED_OFF;

  long error = -call(SYS_execve, (long)argv[2], (long)(argv + 3), (long)environment);
  if (error == ENOEXEC) {
    /* A script without a #! line goes to the shell, as with execvp. */
    argv[3] = argv[2];
    argv[2] = "/bin/sh";
    call(SYS_execve, (long)argv[2], (long)(argv + 2), (long)environment);
  }
  byte = (unsigned char)error;
  call(SYS_write, gate, (long)&byte, 1);
  return error == ENOENT ? NOT_FOUND : NOT_EXECUTABLE;
}

#ifdef HOSTED
int main(int argc, char **argv, char **environment) { return launch(argc, argv, environment); }
#else
/* The kernel starts a program with argc, argv and the environment on its stack. */
__attribute__((used)) static void from_stack(long *stack) {
  char **argv = (char **)(stack + 1);
  call(SYS_exit, launch(stack[0], argv, argv + stack[0] + 1), 0, 0);
}
#endif
