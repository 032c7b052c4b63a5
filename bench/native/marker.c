/*
 * marker busy|waiting: writes marks a millisecond apart. Prints, for each, the nanoseconds that the
 * write took, and those until it had left the pipe, by when its sample has been taken.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv) {
  const char *path = getenv("PMUKIT_MARKS");
  const int marks = argc == 2 && path ? open(path, O_WRONLY) : -1;
  if (marks < 0) return 2;
  for (int turn = 0; turn < 2000; turn++) {
    for (const long until = now_ns() + 1000000; now_ns() < until;) continue;
    const long before = now_ns();
    if (write(marks, turn % 2 ? "end   a\n" : "begin a\n", 8) != 8) return 1;
    const long written = now_ns();
    for (int waiting; ioctl(marks, FIONREAD, &waiting) == 0 && waiting > 0;) {
      if (argv[1][0] == 'w') usleep(10);
    }
    printf("%ld %ld\n", written - before, now_ns() - before);
  }
}
