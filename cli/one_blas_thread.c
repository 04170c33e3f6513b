/* As it starts, a threaded OpenBLAS makes a worker for each core. We give them no work, and they would spin
 * for a tenth of a second against our own threads. It is linked in, so a constructor can run before its own.
 */
#include <stdlib.h>

__attribute__((constructor(101))) static void spare_the_workers(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
}
