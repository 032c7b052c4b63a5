#include "arguments.h"

struct call call_begin(napi_env env, napi_callback_info info) {
  struct call call = {.env = env};
  size_t count = MAX_ARGUMENTS;
  call.failed = napi_get_cb_info(env, info, &count, call.arguments, NULL, NULL) != napi_ok;
  return call;
}

napi_value call_refuse(struct call *call, const char *message) {
  if (!call->failed) napi_throw_type_error(call->env, NULL, message);
  call->failed = true;
  return NULL;
}

napi_value call_return(const struct call *call, int64_t number) {
  napi_value result = NULL;
  napi_create_int64(call->env, number, &result);
  return result;
}

int64_t call_integer(struct call *call, size_t index, int64_t lowest, int64_t highest) {
  double number = 0;
  if (napi_get_value_double(call->env, call->arguments[index], &number) == napi_ok &&
      number >= (double)lowest && number <= (double)highest && number == (double)(int64_t)number) {
    return (int64_t)number;
  }
  call_refuse(call, "expected a whole number in range");
  return lowest;
}

int64_t call_instant(struct call *call, size_t index) {
  int64_t instant = 0;
  bool whole = false;
  napi_get_value_bigint_int64(call->env, call->arguments[index], &instant, &whole);
  if (!whole || instant < 0 || instant > monotonic_ns()) call_refuse(call, "expected a past time");
  return instant;
}

void *call_array(struct call *call, size_t index, napi_typedarray_type type, size_t *length) {
  napi_typedarray_type actual;
  void *data = NULL;
  napi_status status =
      napi_get_typedarray_info(call->env, call->arguments[index], &actual, length, &data, NULL, NULL);
  if (status == napi_ok && actual == type) return data;
  *length = 0;
  return call_refuse(call, "expected another kind of typed array");
}

napi_value call_function(struct call *call, size_t index) {
  napi_valuetype type = napi_undefined;
  napi_typeof(call->env, call->arguments[index], &type);
  return type == napi_function ? call->arguments[index] : call_refuse(call, "expected a function");
}

napi_value handle_create(napi_env env, const napi_type_tag *tag, void *data, napi_finalize release) {
  napi_value handle = NULL;
  if (napi_create_object(env, &handle) != napi_ok) return NULL;
  if (napi_wrap(env, handle, data, release, NULL, NULL) != napi_ok) return NULL;
  napi_type_tag_object(env, handle, tag);
  return handle;
}

void *call_handle(struct call *call, size_t index, const napi_type_tag *tag) {
  napi_valuetype type = napi_undefined;
  bool matches = false;
  void *data = NULL;
  napi_typeof(call->env, call->arguments[index], &type);
  if (type == napi_object) napi_check_object_type_tag(call->env, call->arguments[index], tag, &matches);
  if (matches) napi_unwrap(call->env, call->arguments[index], &data);
  return data ? data : call_refuse(call, "expected a handle");
}
