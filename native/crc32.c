#include "crc32.h"

#include <string.h>

/* tables[k][b] is the remainder of byte b followed by k zero bytes. */
static uint32_t tables[8][256];

__attribute__((constructor)) static void tables_fill(void) {
  for (int k = 0; k < 8; k++) {
    for (uint32_t byte = 0; byte < 256; byte++) {
      uint32_t crc = k == 0 ? byte : tables[k - 1][byte];
      for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0xedb88320u & -(crc & 1));
      tables[k][byte] = crc;
    }
  }
}

uint32_t crc32_of(const uint8_t *bytes, size_t length) {
  uint32_t crc = ~0u;
  for (; length >= 8; bytes += 8, length -= 8) {
    uint64_t word;
    memcpy(&word, bytes, 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) crc ^= tables[7 - k][word >> 8 * k & 0xff];
  }
  while (length--) crc = crc >> 8 ^ tables[0][(crc ^ *bytes++) & 0xff];
  return ~crc;
}
