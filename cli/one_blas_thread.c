/* As it is loaded, a threaded OpenBLAS starts a worker for each core that the process may use. We give them
 * no work, and they spin for a tenth of a second against our own threads. OPENBLAS_NUM_THREADS cannot be set
 * that early, so the process keeps to one core while its libraries start. */
#include <sched.h>
#include <stdbool.h>

static cpu_set_t allowed;
static bool narrowed;

static void narrow(void) {
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    narrowed = sched_setaffinity(0, sizeof one, &one) == 0;
}

/* The loader calls this before the constructors of shared libraries, and `widen` after them. */
__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = narrow;

__attribute__((constructor)) static void widen(void) {
    if (narrowed)
        sched_setaffinity(0, sizeof allowed, &allowed);
}
