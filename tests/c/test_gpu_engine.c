/* The GPU engine against the oracle. An argument such as 'geea*' picks cases by name. */
#include "gpu/device.h"
#include "support/engine_cases.h"
#include "support/gpu.h"

#include <stdlib.h>

static void change_layout(size_t repeat) {
    static const rk_gpu_layout layouts[] = {RK_GPU_ONE_BLOCK, RK_GPU_SPREAD, RK_GPU_EITHER};
    rk_gpu_force(layouts[repeat]);
}

int main(int argc, char **argv) {
    /* The cases are tiny: compiling is all the time. */
    setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable", 0);
    require_gpu();
    engine_subject gpu = {rk_gpu_engine_create, .n_random_cases = 4, .vary = change_layout};
    return check_engine(&gpu, argc > 1 ? argv[1] : NULL) > 0;
}
