/* Checked access to a call's arguments. After a failed check the rest are harmless no-ops. */
#pragma once

#include <node_api.h>
#include <stdbool.h>

#include "../reader.h"

enum { MAX_ARGUMENTS = 10 };

struct call {
  napi_env env;
  napi_value arguments[MAX_ARGUMENTS];
  bool failed; /* an exception is pending */
};

struct call call_begin(napi_env env, napi_callback_info info);

/* Throws a TypeError, unless one is pending. Returns NULL, for the binding to return. */
napi_value call_refuse(struct call *call, const char *message);
napi_value call_return(const struct call *call, int64_t number);

int64_t call_integer(struct call *call, size_t index, int64_t lowest, int64_t highest);
/* A time on CLOCK_MONOTONIC, given as a bigint. */
int64_t call_instant(struct call *call, size_t index);
void *call_array(struct call *call, size_t index, napi_typedarray_type type, size_t *length);
napi_value call_function(struct call *call, size_t index);

/* Handles are opaque to JavaScript, and tagged so that one kind cannot pass for another. */
napi_value handle_create(napi_env env, const napi_type_tag *tag, void *data, napi_finalize release);
void *call_handle(struct call *call, size_t index, const napi_type_tag *tag);

#define MAX_SAFE_INTEGER ((INT64_C(1) << 53) - 1)
/* Over a century, and far enough from INT64_MAX for sums of times. */
#define MAX_TIME_NS (INT64_C(7) << 59)
