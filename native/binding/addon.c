#include "../cpu_counter.h"
#include "exports.h"

/* spin(turns): a workload whose number of instructions is known. */
napi_value bind_spin(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  const int64_t turns = call_integer(&call, 0, 1, UINT32_MAX);
  if (!call.failed) cpu_spin((uint64_t)turns);
  return NULL;
}

NAPI_MODULE_INIT() {
#define DESCRIBE(name, function) {.utf8name = name, .method = function, .attributes = napi_enumerable},
  const napi_property_descriptor functions[] = {EXPORTS(DESCRIBE)};
  napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
  return exports;
}
