#include "rankle/model.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rk_model *model = NULL;
    fuzz_write("model.safetensors", data, size);
    rk_model_load("model.safetensors", &model);
    rk_model_free(model);
    return 0;
}
