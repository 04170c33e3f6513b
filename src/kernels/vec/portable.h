/* See kernels/vec.h. */
#include "kernels/vec/generic.h"

#define REGISTERS 16

INLINE vf vfma(vf a, vf b, vf c) { return a * b + c; }
INLINE vf vmin(vf a, vf b) { return vif_less(a, b, a, b); }
INLINE vf vmax(vf a, vf b) { return vif_less(b, a, a, b); }
