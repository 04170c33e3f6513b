/* BLAS and LAPACK, single-threaded and callable from several of our threads at once.
 *
 * The process may hold any build of OpenBLAS, since the system or a host such as NumPy chooses it. A threaded
 * build sums in an order that depends on the number of cores, and a serial one returns wrong products when
 * two threads call it. So every call stands between rk_blas_enter and rk_blas_leave, on the calling thread;
 * pairs do not nest. The host gets its thread count back when the last caller leaves. */
#ifndef RK_BASE_BLAS_H
#define RK_BASE_BLAS_H

#include <cblas.h>
#include <lapacke.h>

void rk_blas_enter(void);
void rk_blas_leave(void);

#endif
