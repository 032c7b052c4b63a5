/*
 * stopwatch THREADS
 *
 * Each thread naps in short steps until it has been let run for a second. Prints the seconds that
 * the first was held up, in steps that took over a millisecond.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *work(void *result) {
  double held = 0, last = now();
  for (const double start = last; last - start - held < 1;) {
    nanosleep(&(struct timespec){0, 50000}, NULL);
    const double step = now() - last;
    if (step > 1e-3) held += step;
    last += step;
  }
  *(double *)result = held;
  return NULL;
}

int main(int argc, char **argv) {
  const int count = argc > 1 ? atoi(argv[1]) : 1;
  pthread_t threads[count];
  double held[count];
  for (int i = 1; i < count; i++) pthread_create(&threads[i], NULL, work, &held[i]);
  work(&held[0]);
  for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
  printf("%f\n", held[0]);
}
