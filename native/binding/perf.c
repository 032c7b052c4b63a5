/* perf_event_open and its descriptors. Those that a worker leaves open are closed when it ends. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "exports.h"

struct descriptors {
  bool *open;
  size_t size;
};

static void descriptors_release(napi_env env, void *data, void *hint) {
  (void)env, (void)hint;
  struct descriptors *all = data;
  for (size_t fd = all->size; fd-- > 0;) {
    if (all->open[fd]) close((int)fd);
  }
  free(all->open);
  free(all);
}

static int descriptors_add(napi_env env, int fd) {
  struct descriptors *all = NULL;
  napi_get_instance_data(env, (void **)&all);
  if (!all) {
    if (!(all = calloc(1, sizeof *all))) return -ENOMEM;
    napi_set_instance_data(env, all, descriptors_release, NULL);
  }
  if ((size_t)fd >= all->size) {
    const size_t size = 2 * (size_t)fd + 1;
    bool *open = realloc(all->open, size);
    if (!open) return -ENOMEM;
    memset(open + all->size, 0, size - all->size);
    *all = (struct descriptors){open, size};
  }
  all->open[fd] = true;
  return 0;
}

/* The mark of the descriptor in the first argument, which has to be one of ours. */
static bool *call_descriptor(struct call *call, int *fd) {
  struct descriptors *all = NULL;
  *fd = (int)call_integer(call, 0, 0, INT32_MAX);
  napi_get_instance_data(call->env, (void **)&all);
  if (!call->failed && all && (size_t)*fd < all->size && all->open[*fd]) return &all->open[*fd];
  call_refuse(call, "not an open perf event");
  return NULL;
}

/* perfOpen(attr, pid, cpu, leader, isCgroup): a descriptor, or a negative errno. */
napi_value bind_perf_open(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  size_t bytes;
  uint8_t *attr = call_array(&call, 0, napi_uint8_array, &bytes);
  const int pid = (int)call_integer(&call, 1, -1, INT32_MAX);
  const int cpu = (int)call_integer(&call, 2, -1, INT32_MAX);
  const int leader = (int)call_integer(&call, 3, -1, INT32_MAX);
  const unsigned long flags = call_integer(&call, 4, 0, 1) ? PERF_FLAG_PID_CGROUP : 0;
  if (bytes < PERF_ATTR_SIZE_VER0 || bytes > 4096) call_refuse(&call, "bad attr size");
  if (call.failed) return NULL;

  const uint32_t size = (uint32_t)bytes;
  memcpy(attr + offsetof(struct perf_event_attr, size), &size, sizeof size);
  const int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);
  if (fd < 0) return call_return(&call, -errno);
  const int error = descriptors_add(env, fd);
  if (error) close(fd);
  return call_return(&call, error ? error : fd);
}

/* perfEnable(leader): 0, or a negative errno. */
napi_value bind_perf_enable(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  int fd;
  if (!call_descriptor(&call, &fd)) return NULL;
  return call_return(&call, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0);
}

/* perfClose(fd) */
napi_value bind_perf_close(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  int fd;
  bool *open = call_descriptor(&call, &fd);
  if (!open) return NULL;
  *open = false;
  close(fd);
  return NULL;
}
