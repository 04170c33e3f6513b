/* Layer lists. The first byte gives the number of samples. */
#include "fuzz.h"
#include "net/net.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *layers = size ? strndup((const char *)data + 1, size - 1) : NULL;
    rk_net *net = NULL;
    if (layers)
        rk_net_create(layers, 1 + 3 * (size_t)*data, 9, &net);
    rk_net_free(net);
    free(layers);
    return 0;
}
