/* Reads on the calling thread. Blocks and buffer are bound once, so that a read has no arguments. */
#include <stdlib.h>

#include "../user_read.h"
#include "exports.h"

static const napi_type_tag TAG = {0x706d756b69742d72, 0x9d1c6a52e0b7f341};

struct reader {
  struct block *blocks;
  size_t count; /* 0 once it is closed */
  struct stamp stamp;
  uint64_t *words; /* of an ArrayBuffer that the read function keeps alive */
};

static void reader_close(struct reader *reader) {
  for (size_t i = 0; i < reader->count; i++) user_pages_unmap(reader->blocks[i].pages);
  reader->count = 0;
}

static void reader_release(napi_env env, void *data, void *hint) {
  (void)env, (void)hint;
  struct reader *reader = data;
  reader_close(reader);
  free(reader->blocks);
  free(reader);
}

static napi_value reader_read(napi_env env, napi_callback_info info) {
  struct reader *reader;
  if (napi_get_cb_info(env, info, NULL, NULL, NULL, (void **)&reader) != napi_ok) return NULL;
  uint64_t *words = reader->words;
  for (size_t i = 0; i < reader->count; words += block_words(&reader->blocks[i++])) {
    block_read(&reader->blocks[i], reader->stamp, words);
  }
  return NULL;
}

/* readerCreate(table, origin): a function that fills its own `buffer`, and has a `handle`. */
napi_value bind_reader_create(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  struct reader draft = {.stamp = {call_instant(&call, 1), -1}};
  draft.blocks = call_blocks(&call, 0, &draft.count);
  struct reader *reader = draft.blocks ? malloc(sizeof *reader) : NULL;
  if (!reader) {
    free(draft.blocks);
    return call_refuse(&call, "out of memory");
  }
  *reader = draft;
  size_t bytes = 0;
  for (size_t i = 0; i < reader->count; i++) bytes += block_words(&reader->blocks[i]) * 8;

  napi_value handle = handle_create(env, &TAG, reader, reader_release), buffer, read;
  if (!handle || napi_create_arraybuffer(env, bytes, (void **)&reader->words, &buffer) != napi_ok ||
      napi_create_function(env, "read", NAPI_AUTO_LENGTH, reader_read, reader, &read) != napi_ok) {
    return NULL;
  }
  const napi_property_descriptor kept[] = {{.utf8name = "handle", .value = handle},
                                           {.utf8name = "buffer", .value = buffer}};
  return napi_define_properties(env, read, 2, kept) == napi_ok ? read : NULL;
}

/* readerMap(handle, block, memberFds): read this block without a system call where possible. */
napi_value bind_reader_map(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  struct reader *reader = call_handle(&call, 0, &TAG);
  if (!reader) return NULL;
  size_t count;
  const int64_t index = call_integer(&call, 1, 0, (int64_t)reader->count - 1);
  const int *fds = call_array(&call, 2, napi_int32_array, &count);
  if (call.failed) return NULL;
  struct block *block = &reader->blocks[index];
  if (count != block->values || block->pages) return call_refuse(&call, "not this block's members");
  block->pages = user_pages_map(fds, count);
  return NULL;
}

/* readerClose(handle): later reads do nothing. */
napi_value bind_reader_close(napi_env env, napi_callback_info info) {
  struct call call = call_begin(env, info);
  struct reader *reader = call_handle(&call, 0, &TAG);
  if (reader) reader_close(reader);
  return NULL;
}
