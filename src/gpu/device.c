#include "gpu/device.h"
#include "base/text.h"
#include "rankle/gpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static rk_gpu_device device;
static char reasons[RK_ERROR_SIZE]; /* why each driver failed */

rk_status rk_gpu_load(const char *const *files, const char *const *symbols, size_t n_symbols,
                      void *functions) {
    void *library = NULL;
    for (const char *const *file = files; *file && !library; file++)
        library = dlopen(*file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return RK_FAIL(RK_ERROR_IO, "%s", dlerror());
    for (size_t i = 0; i < n_symbols; i++) {
        void *address = dlsym(library, symbols[i]);
        if (!address)
            return RK_FAIL(RK_ERROR_IO, "%s is too old: it lacks %s", files[0], symbols[i]);
        memcpy((char *)functions + i * sizeof address, &address, sizeof address);
    }
    return RK_OK;
}

static void open_device(void) {
    static const rk_gpu_driver *const drivers[] = {&rk_cuda_driver, &rk_opencl_driver};
    const char *wanted = getenv("RANKLE_GPU");
    for (size_t i = 0; i < RK_COUNT(drivers) && !device.driver; i++) {
        if (wanted && *wanted && strcmp(wanted, drivers[i]->name) != 0)
            continue;
        size_t used = strlen(reasons);
        if (drivers[i]->open(&device.hardware) == RK_OK)
            device.driver = drivers[i];
        else
            rk_format(reasons + used, sizeof reasons - used, "%s%s: %s", used ? "; " : "", drivers[i]->name,
                      rk_last_error());
    }
}

rk_status rk_gpu_open(const rk_gpu_info **info) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_device);
    if (!device.driver && !reasons[0])
        return RK_FAIL(RK_ERROR_USAGE, "RANKLE_GPU must be cuda or opencl, or not be set");
    if (!device.driver)
        return RK_FAIL(RK_ERROR_IO, "found no GPU (%s); install the card's driver, or use --device cpu",
                       reasons);
    *info = &device.hardware.info;
    return RK_OK;
}

rk_status rk_gpu_name(const char **name) {
    const rk_gpu_info *info;
    RK_TRY(rk_gpu_open(&info));
    *name = info->name;
    return RK_OK;
}

const rk_gpu_device *rk_gpu_get(void) { return &device; }
