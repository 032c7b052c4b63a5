#include "keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "threads.h"

/* Room for the marks of a command that goes on while we are suspended. */
enum { PIPE_BYTES = 1 << 20 };

int keeper_make_pipe(const char *path) {
  if (mkfifo(path, 0600)) return -errno;
  const int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0) return -errno;
  fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
  return fd;
}

/* Runs in the parent's memory. Signals stay blocked, and a kill of our group does not reach it. */
static _Noreturn void become_keeper(char *const argv[], int lifeline, int pipe, volatile int *error) {
  char *const no_environment[] = {NULL};
  setsid();
  dup2(lifeline, 0);
  dup2(pipe, 1);
  close(2);
  execve(argv[0], argv, no_environment);
  *error = errno;
  _exit(127);
}

static void *reap(void *pid) {
  waitpid((pid_t)(intptr_t)pid, NULL, 0);
  return NULL;
}

static int keeper_spawn(char *const argv[], int lifeline, int pipe) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  volatile int error = 0;
  const pid_t pid = vfork();
  if (pid == 0) become_keeper(argv, lifeline, pipe, &error);
  if (pid < 0) error = errno;
  sigprocmask(SIG_SETMASK, &before, NULL);
  pthread_t reaper;
  if (pid > 0 && thread_start(&reaper, reap, (void *)(intptr_t)pid) == 0) thread_detach(reaper);
  return -error;
}

int keeper_start(char *const argv[], const char *path) {
  int lifeline[2];
  if (pipe2(lifeline, O_CLOEXEC)) return -errno;
  const int pipe = open(path, O_RDONLY | O_CLOEXEC);
  const int error = pipe < 0 ? -errno : keeper_spawn(argv, lifeline[0], pipe);
  if (pipe >= 0) close(pipe);
  close(lifeline[0]);
  if (error) close(lifeline[1]);
  return error ? error : lifeline[1];
}
