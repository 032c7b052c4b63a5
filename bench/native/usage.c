/*
 * usage COMMAND...
 *
 * Runs a command with its output thrown away, and prints its CPU seconds and its peak resident
 * megabytes. A child of Node would start out with Node's own peak.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  const pid_t child = fork();
  if (child == 0) {
    if (freopen("/dev/null", "w", stdout)) execvp(argv[1], argv + 1);
    _exit(127);
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) return 1;
  const double cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
  printf("%f %f\n", cpu, (double)usage.ru_maxrss * 1024 / 1e6);
}
