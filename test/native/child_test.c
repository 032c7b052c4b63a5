#include <errno.h>
#include <signal.h>

#include "../../native/child.h"
#include "check.h"

static char *launcher;

static struct child spawn(char *program, char *script) {
  char *argv[] = {launcher, "", program, "sh", "-c", script, NULL};
  struct child child;
  CHECK(child_spawn(&(struct child_config){argv, (char *[]){"CODE=43", NULL}, NULL, 0}, &child) == 0);
  return child;
}

/* A command that ends at once exposes any race between its start and our wait. */
static void the_exit_status_passes_through(void) {
  for (int turn = 0; turn < 100; turn++) {
    struct child child = spawn("/bin/sh", "exit $CODE");
    CHECK(child_release(&child) == 0 && child_wait(child.pid) == 43);
  }
}

static void a_command_that_is_called_off_never_runs(void) {
  struct child child = spawn("/bin/sh", "exit 7");
  child_call_off(&child);
  CHECK(child_wait(child.pid) == 125);
}

static void a_failed_exec_gives_its_errno(void) {
  struct child child = spawn("/no/such/program", "");
  CHECK(child_release(&child) == -ENOENT && child_wait(child.pid) == 127);
  char *argv[] = {"/no/such/launcher", "", "a", "a", NULL};
  CHECK(child_spawn(&(struct child_config){argv, argv + 4, NULL, 0}, &child) < 0);
}

static void signals_are_passed_on(void) {
  struct child child = spawn("/bin/sh", "exec /bin/sleep 60");
  child_forward_signals(child.pid);
  CHECK(child_release(&child) == 0 && child_interruption() == 0);
  raise(SIGTERM);
  CHECK(child_wait(child.pid) == 128 + SIGTERM && child_interruption() == SIGTERM);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  launcher = argv[1];
  RUN(the_exit_status_passes_through);
  RUN(a_command_that_is_called_off_never_runs);
  RUN(a_failed_exec_gives_its_errno);
  RUN(signals_are_passed_on);
}
