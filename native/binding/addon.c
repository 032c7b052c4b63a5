#include "exports.h"

NAPI_MODULE_INIT() {
#define DESCRIBE(name, function) {.utf8name = name, .method = function, .attributes = napi_enumerable},
  const napi_property_descriptor functions[] = {EXPORTS(DESCRIBE)};
  napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
  return exports;
}
