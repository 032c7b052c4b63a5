#include "child.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static _Atomic pid_t forward_to;
static _Atomic int interruption;

static ssize_t receive_byte(int socket, unsigned char *byte) {
  ssize_t got;
  do got = read(socket, byte, 1);
  while (got < 0 && errno == EINTR);
  return got;
}

/* Runs in the parent's memory, with every signal blocked. Node ignores SIGPIPE and SIGXFSZ. */
static _Noreturn void become_launcher(const struct child_config *config, int gate,
                                      volatile int *error) {
  const struct sigaction standard = {.sa_handler = SIG_DFL};
  for (int signal = 1; signal < NSIG; signal++) sigaction(signal, &standard, NULL);
  for (size_t i = 0; i < config->descriptor_count; i++) ioctl(config->descriptors[i], FIONCLEX);
  ioctl(gate, FIONCLEX);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  execve(config->argv[0], config->argv, config->environment);
  *error = errno;
  _exit(127);
}

int child_spawn(const struct child_config *config, struct child *child) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return -errno;
  char gate_number[16];
  snprintf(gate_number, sizeof gate_number, "%d", ends[1]);
  config->argv[1] = gate_number;

  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  volatile int error = 0;
  const pid_t pid = vfork();
  if (pid == 0) become_launcher(config, ends[1], &error);
  if (pid < 0) error = errno;
  sigprocmask(SIG_SETMASK, &before, NULL);
  config->argv[1] = NULL;
  close(ends[1]);

  /* vfork returns part-way through exec: counters attached now could start with the launcher. */
  unsigned char ready;
  if (!error && receive_byte(ends[0], &ready) != 1) error = ECHILD;
  if (!error) {
    *child = (struct child){pid, ends[0]};
    return 0;
  }
  close(ends[0]);
  if (pid > 0) child_wait(pid);
  return -error;
}

int child_release(struct child *child) {
  unsigned char byte = 0;
  /* The gate closes on exec. If the launcher was killed, its exit status will tell. */
  const int error =
      send(child->gate, &byte, 1, MSG_NOSIGNAL) == 1 && receive_byte(child->gate, &byte) == 1
          ? -byte
          : 0;
  child_call_off(child);
  return error;
}

void child_call_off(struct child *child) {
  if (child->gate >= 0) close(child->gate);
  child->gate = -1;
}

int child_wait(pid_t pid) {
  /* It stays a zombie until forwarding has stopped, so that its pid cannot be someone else's. */
  siginfo_t end;
  while (waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT)) {
    if (errno != EINTR) return -errno;
  }
  pid_t expected = pid;
  atomic_compare_exchange_strong(&forward_to, &expected, 0);
  waitpid(pid, NULL, 0);
  return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

/* At a time limit, Slurm's daemon and srun each send SIGTERM. That is one request, not two. */
static int is_echo(int number) {
  enum { ECHO_SECONDS = 3 };
  static _Atomic long until;
  struct timespec now;
  if (number != SIGTERM || clock_gettime(CLOCK_MONOTONIC, &now)) return 0;
  long known = 0;
  if (atomic_compare_exchange_strong(&until, &known, now.tv_sec + ECHO_SECONDS)) return 0;
  return now.tv_sec < known;
}

static void forward(int number, siginfo_t *info, void *context) {
  (void)context;
  const int saved_errno = errno;
  const pid_t pid = forward_to;
  const int asks_to_end = number != SIGUSR1 && number != SIGUSR2;
  /* The terminal sends Ctrl-C to the command too, which must not get it twice. */
  const int from_keyboard = info->si_code == SI_KERNEL && number != SIGHUP;
  if (pid > 0 && !from_keyboard) kill(pid, number);
  if (asks_to_end && !is_echo(number) && atomic_exchange(&interruption, number) && pid == 0) {
    /* Asked again, with no command left to wait for. */
    signal(number, SIG_DFL);
    raise(number);
  }
  errno = saved_errno;
}

void child_forward_signals(pid_t pid) {
  static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  const struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};
  forward_to = pid;
  for (size_t i = 0; i < sizeof forwarded / sizeof *forwarded; i++) {
    sigaction(forwarded[i], &action, NULL);
  }
}

int child_interruption(void) { return interruption; }
