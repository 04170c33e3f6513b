#include "support/gpu.h"
#include "gpu/gpu.h"
#include "support/check.h"

#include <stdlib.h>

/* LeakSanitizer asks for this. Drivers and their compilers keep memory until the process ends. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libpocl\nleak:libLLVM\nleak:libclang\nleak:libcuda\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

void require_gpu(void) {
    const rk_gpu_info *info;
    if (rk_gpu_open(&info) != RK_OK) {
        print_error("%s\n", rk_last_error());
        exit(getenv("RANKLE_REQUIRE_GPU") ? 1 : 77);
    }
    print_message("device: %s\n", info->name);
}
