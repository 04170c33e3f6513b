/* ChipWhisperer projects: the input is a .cwp file, a zero byte, and the .cfg file of a segment. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = memchr(data, 0, size);
    if (!end || *data != '[')
        return 0;
    fuzz_write("set.cwp", data, (size_t)(end - data));
    fuzz_write("set_data/traces/config_run_0.cfg", end + 1, size - (size_t)(end + 1 - data));
    fuzz_inspect("set.cwp");
    return 0;
}
