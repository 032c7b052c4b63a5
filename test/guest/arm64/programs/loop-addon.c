/* The loop as a function for JavaScript: loop(turns). */
#include "loop.h"
#include <node_api.h>

static napi_value run(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value argument;
  uint32_t turns = 1;
  napi_get_cb_info(env, info, &count, &argument, NULL, NULL);
  napi_get_value_uint32(env, argument, &turns);
  loop(turns);
  return NULL;
}

NAPI_MODULE_INIT() {
  napi_value function;
  napi_create_function(env, "loop", NAPI_AUTO_LENGTH, run, NULL, &function);
  napi_set_named_property(env, exports, "loop", function);
  return exports;
}
