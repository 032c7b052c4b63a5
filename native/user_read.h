/* Reads the calling thread's own counters without a system call: rdpmc on x86, mrs on arm64. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct user_pages;

/* Maps the control page of each member of a group, leader first. NULL if that cannot be done. */
struct user_pages *user_pages_map(const int *fds, size_t count);
void user_pages_unmap(struct user_pages *pages);

/* Fills a block's times and values. False whenever the kernel's pages say to use read(). */
bool user_pages_read(const struct user_pages *pages, uint64_t *words);
