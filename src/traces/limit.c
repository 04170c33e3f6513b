/* The --memory option. */
#include "base/text.h"
#include "traces/load.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* A container's limit is often far below the machine's memory. */
static double available_bytes(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    char line[32];
    if (file && fgets(line, sizeof line, file) && isdigit((unsigned char)*line))
        bytes = fmin(bytes, rk_strtod(line, NULL));
    if (file)
        fclose(file);
    return bytes;
}

/* 0 for an unknown unit. */
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGT";
    if (!*unit)
        return 1e6;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));
    bool binary = strcasecmp(unit + 1, "iB") == 0;
    if (!prefix || (unit[1] && !binary && strcasecmp(unit + 1, "B") != 0))
        return 0;
    return pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
}

rk_status rk_memory_limit(const rk_options *options, size_t *bytes) {
    const char *text = rk_options_get(options, "memory");
    if (!text) {
        *bytes = (size_t)(0.75 * available_bytes());
        return RK_OK;
    }
    char *unit;
    double size = rk_strtod(text, &unit);
    size *= unit_bytes(unit + strspn(unit, " "));
    if (!(size >= 1))
        return RK_FAIL(RK_ERROR_USAGE, "--memory is '%s', but must be a size such as 500M or 2G", text);
    *bytes = (size_t)fmin(size, (double)(SIZE_MAX / 4));
    return RK_OK;
}
