#pragma once

#include "arguments.h"

struct blocks {
  struct block *items;
  size_t count;
};

/* Empty if the call has failed. */
struct blocks call_blocks(struct call *call, size_t index);

/* Leaves them empty. */
void blocks_free(struct blocks *blocks);
