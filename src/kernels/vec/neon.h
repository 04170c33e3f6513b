/* See kernels/vec.h. */
#include "kernels/vec/generic.h"

#include <arm_neon.h>

#define REGISTERS 32

INLINE vf vfma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE vf vmin(vf a, vf b) { return vminq_f32(a, b); }
INLINE vf vmax(vf a, vf b) { return vmaxq_f32(a, b); }
