/* The loops of arm64.S. They use Advanced SIMD only, which Linux's ABI takes for granted. */
#pragma once

#include "kernel.h"

enum { SIMD };

void dp_scalar(long), dp_128(long), dp_fma(long);
void sp_scalar(long), sp_128(long), sp_fma(long);

static const struct loop loops[] = {
    {"integer", integer_loop, SIMD},
    {"dp-scalar", dp_scalar, SIMD}, {"sp-scalar", sp_scalar, SIMD},
    {"dp-128", dp_128, SIMD},       {"sp-128", sp_128, SIMD},
    {"dp-fma", dp_fma, SIMD},       {"sp-fma", sp_fma, SIMD},
};

static int can_run(int needs) { return needs == SIMD; }
