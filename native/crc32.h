/* zlib's CRC-32. Node-API does not promise that the host's zlib can be linked against. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t crc32_of(const uint8_t *bytes, size_t length);
