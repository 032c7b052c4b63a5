/* Workloads whose page faults and CPU time are known. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void *touch(void *pages) {
  const size_t page = (size_t)getpagesize(), bytes = (size_t)pages * page;
  volatile char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < bytes; at += page) memory[at] = 1;
  return NULL;
}

static long cpu_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *spin(void *ms) {
  const long until = cpu_ns(CLOCK_THREAD_CPUTIME_ID) + (long)ms * 1000000;
  while (cpu_ns(CLOCK_THREAD_CPUTIME_ID) < until) {
    for (volatile int turn = 0; turn < 20000; turn++) continue;
  }
  return NULL;
}

static pthread_barrier_t go;

static void *work(void *pages) {
  touch(pages);
  return spin((void *)400);
}

static void *wait_and_work(void *pages) {
  pthread_barrier_wait(&go);
  return work(pages);
}

/*
 * An idle main thread and two that wait. On a line of input they work, and so does a third that
 * starts only then. Prints the process's own CPU time for all that, and stays until input ends.
 */
static void threads(long pages) {
  pthread_t all[3];
  pthread_barrier_init(&go, NULL, 3);
  for (int i = 0; i < 2; i++) pthread_create(&all[i], NULL, wait_and_work, (void *)pages);
  puts("ready"), fflush(stdout), getchar();
  const long before = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
  pthread_barrier_wait(&go);
  pthread_create(&all[2], NULL, work, (void *)pages);
  for (int i = 0; i < 3; i++) pthread_join(all[i], NULL);
  printf("%ld\n", cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - before), fflush(stdout);
  while (getchar() != EOF) continue;
}

/* Runs a program as a container would that does not allow perf_event_open. */
static void filtered(unsigned error, char **command) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0) execv(*command, command);
  exit(99);
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  const long number = atol(argv[2]);
  if (!strcmp(argv[1], "touch")) touch((void *)number);
  else if (!strcmp(argv[1], "spin")) spin((void *)number);
  else if (!strcmp(argv[1], "threads")) threads(number);
  else if (!strcmp(argv[1], "filtered")) filtered((unsigned)number, argv + 3);
  else return 2;
}
