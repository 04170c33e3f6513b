/* Constants of the layers, for every device. */
#ifndef RK_KERNELS_CONSTANTS_H
#define RK_KERNELS_CONSTANTS_H

#define RK_BN_MOMENTUM 0.99F
#define RK_BN_EPSILON 1e-3F

/* The xor layer raises smaller probabilities to this, and gives them no gradient: below it a float
 * Walsh-Hadamard transform returns rounding noise. */
#define RK_XOR_FLOOR 1e-7F

#endif
