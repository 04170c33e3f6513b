/* Kernels come in families: a struct of function pointers, declared in kernels/NAME.h and filled in
 * kernels/isa/NAME.c, which is compiled once for each instruction set. Kernels assert; callers validate. */
#ifndef RK_KERNELS_FAMILY_H
#define RK_KERNELS_FAMILY_H

#include "base/cpu.h"

/* In the header, after the struct: declares `const TYPE *TYPE_get(void)`, the family for this processor. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#if defined(__x86_64__)
#define RK_DECLARE_FAMILY(type)                                                                              \
    extern const type type##_portable, type##_avx2, type##_avx512;                                           \
    static inline const type *type##_get(void) {                                                             \
        rk_isa isa = rk_cpu_isa();                                                                           \
        return isa == RK_ISA_AVX512 ? &type##_avx512 : isa == RK_ISA_AVX2 ? &type##_avx2 : &type##_portable; \
    }
#elif defined(__aarch64__)
#define RK_DECLARE_FAMILY(type)                                               \
    extern const type type##_portable, type##_neon;                           \
    static inline const type *type##_get(void) {                              \
        return rk_cpu_isa() == RK_ISA_NEON ? &type##_neon : &type##_portable; \
    }
#else
#define RK_DECLARE_FAMILY(type)        \
    extern const type type##_portable; \
    static inline const type *type##_get(void) { return &type##_portable; }
#endif

/* In the source: `RK_DEFINE_FAMILY(TYPE) = {...};` */
#define RK_DEFINE_FAMILY(type) const type RK_FAMILY_NAME(type, RK_ISA)
#define RK_FAMILY_NAME(type, isa) RK_FAMILY_JOIN(type, isa)
#define RK_FAMILY_JOIN(type, isa) type##_##isa
// NOLINTEND(bugprone-macro-parentheses)

/* The widest vector of any instruction set, in floats. */
enum { RK_MAX_LANES = 16 };

#endif
