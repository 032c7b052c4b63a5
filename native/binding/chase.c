#include "../chase.h"

#include "../threads.h"
#include "exports.h"

struct chase {
  size_t bytes;
  int cpu, node;
  int64_t result;
};

static void *chase_run(void *argument) {
  struct chase *job = argument;
  job->result = thread_pin(job->cpu);
  if (job->result == 0) job->result = chase_latency_ps(job->bytes, job->node);
  return NULL;
}

/* chase(bytes, cpu, node): picoseconds a load from that CPU, or a negative errno. */
napi_value bind_chase(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  struct chase job = {.bytes = (size_t)call_integer(&call, 0, 4096, INT64_C(1) << 32)};
  job.cpu = (int)call_integer(&call, 1, 0, INT32_MAX);
  job.node = (int)call_integer(&call, 2, -1, INT32_MAX);
  if (call.failed) return NULL;
  pthread_t thread;
  const int error = thread_start(&thread, chase_run, &job);
  if (!error) thread_join(thread);
  return call_return(&call, error ? error : job.result);
}
