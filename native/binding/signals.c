/*
 * Node's signal listeners run on the event loop, which a write to a stalled disk or pipe can block
 * for ever. So a signal that follows an unanswered one ends the process.
 */
#include <signal.h>
#include <stdatomic.h>

#include "exports.h"

/* `timeout` and `mpirun` send the same request twice in a row, which is not asking again. */
static const int64_t GRACE_NS = 1000000000;

static struct sigaction listeners[NSIG];
static _Atomic int64_t unanswered_since_ns;

static void on_signal(int number) {
  const int64_t now_ns = monotonic_ns();
  int64_t since_ns = 0;
  if (atomic_compare_exchange_strong(&unanswered_since_ns, &since_ns, now_ns) ||
      now_ns - since_ns < GRACE_NS) {
    listeners[number].sa_handler(number);
    return;
  }
  signal(number, SIG_DFL);
  raise(number);
}

/* signalGuard(number): stands in front of Node's handler for that signal, if there is one. */
napi_value bind_signal_guard(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  const int number = (int)call_integer(&call, 0, 1, NSIG - 1);
  struct sigaction action;
  if (call.failed || sigaction(number, NULL, &action) || action.sa_flags & SA_SIGINFO) return NULL;
  void (*const handler)(int) = action.sa_handler;
  if (handler == SIG_DFL || handler == SIG_IGN || handler == on_signal) return NULL;
  listeners[number] = action;
  action.sa_handler = on_signal;
  sigaction(number, &action, NULL);
  return NULL;
}

/* signalAnswered(): the event loop has seen the signals so far. */
napi_value bind_signal_answered(napi_env env, napi_callback_info info) {
  (void)env, (void)info;
  unanswered_since_ns = 0;
  return NULL;
}
