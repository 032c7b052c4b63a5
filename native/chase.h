/* Memory latency by pointer chasing: each load's address is the result of the one before. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Picoseconds a load over a random cycle through `bytes` of memory, or a negative errno. The memory
 * is on `node` unless that is -1. It has ordinary pages, so TLB misses are included.
 */
int64_t chase_latency_ps(size_t bytes, int node);
