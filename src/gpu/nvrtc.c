/* NVIDIA's run-time compiler. It gives machine code, since a driver refuses PTX from a newer compiler. */
#include "base/text.h"
#include "gpu/driver.h"

#include <stdlib.h>

enum { OLDEST_VERSION = 11, NEWEST_VERSION = 20 };

static const char *const symbols[] = {"nvrtcCreateProgram",     "nvrtcCompileProgram", "nvrtcDestroyProgram",
                                      "nvrtcGetProgramLogSize", "nvrtcGetProgramLog",  "nvrtcGetCUBINSize",
                                      "nvrtcGetCUBIN",          "nvrtcGetErrorString"};
static struct {
    int (*create)(void **program, const char *source, const char *name, int n_headers,
                  const char *const *headers, const char *const *header_names);
    int (*compile)(void *program, int n_options, const char *const *options);
    int (*destroy)(void **program);
    int (*log_size)(void *program, size_t *size);
    int (*log)(void *program, char *log);
    int (*cubin_size)(void *program, size_t *size);
    int (*cubin)(void *program, char *cubin);
    const char *(*describe)(int result);
} nvrtc;

rk_status rk_nvrtc_open(int version) {
    for (int major = version < NEWEST_VERSION ? version : NEWEST_VERSION; major >= OLDEST_VERSION; major--) {
        char name[32], path[64];
        rk_format(name, sizeof name, "libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
        rk_format(path, sizeof path, "/usr/local/cuda/lib64/%s", name);
        if (rk_gpu_load((const char *[]){name, path, NULL}, symbols, RK_COUNT(symbols), &nvrtc) == RK_OK)
            return RK_OK;
    }
    return RK_FAIL(RK_ERROR_IO, "the driver needs libnvrtc.so.%d or an older one on the library path",
                   version);
}

static rk_status refuse(void *program, int result, int architecture) {
    size_t size = 0;
    nvrtc.log_size(program, &size);
    char *log = calloc(size + 1, 1);
    if (log && size)
        nvrtc.log(program, log);
    rk_error_set("NVRTC cannot compile the network for sm_%d (%s): %s", architecture, nvrtc.describe(result),
                 log ? log : "");
    free(log);
    return RK_ERROR_IO;
}

static rk_status build(void *program, int architecture, void **cubin) {
    char target[32];
    rk_format(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
    const char *options[] = {target, "--fmad=false", "--ftz=true", "--prec-div=false", "--prec-sqrt=false",
                             "-w"};
    size_t size = 0;
    int result = nvrtc.compile(program, RK_COUNT(options), options);
    result = result ? result : nvrtc.cubin_size(program, &size);
    if (result)
        return refuse(program, result, architecture);
    *cubin = malloc(size);
    if (!*cubin)
        return RK_FAIL(RK_ERROR_MEMORY, "out of memory for the GPU's program");
    nvrtc.cubin(program, *cubin);
    return RK_OK;
}

rk_status rk_nvrtc_compile(const char *source, int architecture, void **cubin) {
    void *program;
    int result = nvrtc.create(&program, source, "rankle.cu", 0, NULL, NULL);
    if (result)
        return RK_FAIL(RK_ERROR_IO, "NVRTC cannot start: %s", nvrtc.describe(result));
    rk_status status = build(program, architecture, cubin);
    nvrtc.destroy(&program);
    return status;
}
