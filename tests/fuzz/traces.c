/* TRS, NumPy and CSV files: `run` names the file, and its extension picks the reader. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* These go to parsers that are not ours. */
    static const char *const foreign[] = {"\x89HDF", "MATLAB", "PK\3\4"};
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        if (size >= strlen(foreign[i]) && memcmp(data, foreign[i], strlen(foreign[i])) == 0)
            return 0;
    const char *path = getenv("FUZZ_FILE");
    if (!path)
        abort();
    fuzz_write(path, data, size);
    fuzz_inspect(path);
    return 0;
}
