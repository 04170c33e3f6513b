/* What the fuzz targets share. `run` starts each in a scratch folder. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "rankle/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void fuzz_write(const char *path, const void *data, size_t size) {
    remove(path); /* closing a file that was truncated waits for the disk */
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

/* Opens a set and reads all of it. */
static inline void fuzz_inspect(const char *path) {
    rk_options *options;
    rk_info *info = NULL;
    if (rk_options_create(&options) != RK_OK || rk_options_set(options, "threads", "1") != RK_OK ||
        rk_options_set(options, "memory", "100M") != RK_OK)
        abort();
    rk_inspect_path(path, options, &info);
    rk_info_free(info);
    rk_options_free(options);
}

#endif
