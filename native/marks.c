#include "marks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "threads.h"

/* A longer line is passed on in pieces, so that it cannot hold up the lines behind it. */
enum { MAX_LINE_BYTES = 4096, RETRY_MS = 1 };

struct marks {
  struct sampler *sampler;
  int pipe;
  int copy[2]; /* a second pipe, through which the first is read without emptying it */
  int quit;
  bool watched;
  pthread_t thread;
  size_t bytes;       /* in `text` */
  size_t still_piped; /* how many of those are still in the pipe too */
  char text[MAX_MARK_BYTES];
  char discarded[MAX_MARK_BYTES];
};

static void marks_peek(struct marks *marks) {
  if (marks->still_piped) return;
  const size_t room = sizeof marks->text - marks->bytes;
  const ssize_t copied = tee(marks->pipe, marks->copy[1], room, SPLICE_F_NONBLOCK);
  if (copied < 0 && errno == EAGAIN) return;
  /* Where tee is not allowed, lines leave the pipe before their sample. */
  const ssize_t got = read(copied < 0 ? marks->pipe : marks->copy[0], marks->text + marks->bytes, room);
  if (got > 0) marks->bytes += (size_t)got;
  if (got > 0 && copied > 0) marks->still_piped = (size_t)got;
}

static void marks_drop(struct marks *marks, size_t bytes) {
  memmove(marks->text, marks->text + bytes, marks->bytes -= bytes);
  if (marks->still_piped && read(marks->pipe, marks->discarded, marks->still_piped)) {
    marks->still_piped = 0;
  }
}

static size_t whole_lines(const struct marks *marks) {
  const char *last = memrchr(marks->text, '\n', marks->bytes);
  const size_t bytes = last ? (size_t)(last + 1 - marks->text) : 0;
  return marks->bytes - bytes > MAX_LINE_BYTES ? marks->bytes : bytes;
}

bool marks_take(struct marks *marks, int64_t fixed_ns) {
  marks_peek(marks);
  const struct demand demand = {
      .fixed_ns = fixed_ns, .marks = marks->text, .mark_bytes = whole_lines(marks)};
  if (demand.mark_bytes && !sampler_sample(marks->sampler, demand)) return false;
  marks_drop(marks, demand.mark_bytes);
  return true;
}

static void *marks_watch(void *argument) {
  struct marks *marks = argument;
  struct pollfd watched[] = {{marks->quit, POLLIN, 0}, {marks->pipe, POLLIN, 0}};
  prctl(PR_SET_NAME, "pmukit-marks");
  for (bool taken = true;; taken = marks_take(marks, -1)) {
    poll(watched, taken ? 2 : 1, taken ? -1 : RETRY_MS);
    if (watched[0].revents) return NULL;
  }
}

static void marks_unwatch(struct marks *marks) {
  if (marks->watched && eventfd_write(marks->quit, 1) == 0) thread_join(marks->thread);
  marks->watched = false;
}

void marks_finish(struct marks *marks, struct demand last) {
  marks_unwatch(marks);
  /* Only what is there now: a process that outlives the command could write for ever. */
  int waiting = 0;
  ioctl(marks->pipe, FIONREAD, &waiting);
  while (waiting > 0 && marks_take(marks, last.fixed_ns)) waiting -= MAX_MARK_BYTES / 2;
  marks_drop(marks, 0); /* lines that a slow sink held up must not hide later ones */
  marks_peek(marks);
  last.marks = marks->text;
  last.mark_bytes = marks->bytes;
  sampler_sample(marks->sampler, last);
  marks_drop(marks, marks->bytes);
}

int marks_create(struct sampler *sampler, int pipe, bool watch, struct marks **created) {
  struct marks *marks = calloc(1, sizeof *marks);
  if (!marks) return -ENOMEM;
  marks->sampler = sampler;
  marks->pipe = pipe;
  marks->copy[0] = marks->copy[1] = -1;
  marks->quit = eventfd(0, EFD_CLOEXEC);
  int error = marks->quit < 0 || pipe2(marks->copy, O_CLOEXEC | O_NONBLOCK) ? -errno : 0;
  if (!error && watch) error = thread_start(&marks->thread, marks_watch, marks);
  marks->watched = watch && !error;
  if (error) marks_destroy(marks);
  else *created = marks;
  return error;
}

void marks_destroy(struct marks *marks) {
  marks_unwatch(marks);
  const int owned[] = {marks->quit, marks->copy[0], marks->copy[1]};
  for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) {
    if (owned[i] >= 0) close(owned[i]);
  }
  free(marks);
}
