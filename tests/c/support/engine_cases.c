#include "support/engine_cases.h"
#include "base/random.h"
#include "base/text.h"

#include <string.h>

/* clang-format off */
static const engine_case written[] = {
    /* name, layers, samples, leakage, batch, rows, loss, optimiser, sample type, scaling */
    {"linear", "", 13, "hw", 7, 17, {"nll"}, "adam", RK_FLOAT32},
    {"one_sample_one_trace", "dense:1,tanh", 1, "bit3", 1, 3, {"nll"}, "adamax", RK_FLOAT64},
    {"perceptron", "dense:17,selu,dense:5,sigmoid", 37, "id", 50, 61, {"nll"}, "rmsprop", RK_INT8, BY_POSITION},
    {"wide_dense", "dense:200,relu,dense:200,relu", 67, "id", 35, 42, {"nll"}, "rmsprop", RK_UINT8, BY_POSITION},
    {"dense_batch_norm", "dense:19,bn,relu,dense:3,tanh,bn", 21, "hw", 50, 57, {"cer"}, "adam", RK_INT16, BY_TRACE},
    {"zaid_small", "conv:4x1,selu,bn,avgpool:2,dense:10,selu,dense:10,selu", 71, "id", 50, 113, {"rkl", 0.5},
     "adam", RK_INT8, BY_POSITION, .shifted = true},
    {"zaid_hardware", "conv:2x1,selu,bn,avgpool:2,dense:2,selu", 50, "id", 130, 131, {"rkl", 10}, "adam",
     RK_INT16, BY_POSITION, .transition = true},
    {"zaid_deep", "conv:8x1,selu,bn,avgpool:2,conv:12x25,selu,bn,avgpool:25,conv:16x3,selu,bn,avgpool:4,dense:15,selu",
     301, "id", 18, 21, {"rkl", 2}, "adam", RK_INT8, .shifted = true},
    {"wouters_small", "avgpool:2,dense:10,selu,dense:10,selu", 65, "id", 50, 51, {"nll"}, "adam", RK_UINT16,
     BY_POSITION},
    {"wouters_deep", "avgpool:2,conv:17x50,selu,bn,avgpool:50,conv:9x3,selu,bn,avgpool:2,dense:20,selu", 420, "hw",
     7, 10, {"nll"}, "adam", RK_INT32, BY_TRACE, .shifted = true},
    {"vgg", "conv:5x11,relu,avgpool:2,conv:18x11,relu,avgpool:2,dense:33,relu", 45, "id", 7, 9, {"cer"}, "rmsprop",
     RK_FLOAT16},
    {"wide_valid", "conv:9x2,tanh,conv:7x32:valid,tanh,maxpool:9", 131, "hw", 7, 8, {"nll"}, "adamax", RK_FLOAT32,
     BY_TRACE},
    {"wide_strided", "conv:8x1,conv:8x24/3,sigmoid,avgpool:7", 100, "hw", 1, 2, {"nll"}, "adam", RK_FLOAT32},
    {"wider_than_trace", "conv:3x12,selu,conv:4x9,bn", 5, "bit0", 7, 12, {"rkl", 1}, "adam", RK_UINT8, BY_TRACE},
    {"strides", "conv:3x4/2,relu,conv:5x3/3:valid,tanh,conv:2x2/5", 83, "hw", 7, 15, {"rkl", 1}, "adamax",
     RK_FLOAT64, BY_POSITION, .shifted = true},
    {"overlapping_pools", "conv:3x2,maxpool:3/2,selu,avgpool:4/1,maxpool:2/3,avgpool:2/3", 47, "hw", 7, 13, {"nll"},
     "adam", RK_FLOAT16, BY_POSITION},
    {"norm_before_max", "conv:6x1,selu,bn,maxpool:3,conv:5x1,bn,relu,maxpool:2", 44, "hw", 50, 55, {"nll"}, "adam",
     RK_FLOAT32},
    {"norm_of_one_trace", "conv:3x3,bn,tanh,avgpool:2", 29, "hw", 1, 3, {"nll"}, "rmsprop", RK_INT16},
    {"odd_order", "bn,tanh,maxpool:2,conv:3x1,bn,bn,avgpool:3,relu,selu,dense:6,conv:4x3,sigmoid", 38, "hw", 7, 12,
     {"nll"}, "adam", RK_INT32, BY_POSITION},
    {"norm_then_padding", "conv:5x1,relu,bn,avgpool:3/2,conv:4x6,bn,avgpool:4", 34, "bit7", 17, 20, {"cer"},
     "adamax", RK_UINT16, BY_TRACE},
    {"rkl_groups", "dense:6,tanh", 9, "id", 50, 57, {"rkl", 0.5, 4}, "adam", RK_FLOAT32, .transition = true},
    {"rkl_groups_of_weights", "dense:6,tanh", 9, "hw", 70, 72, {"rkl", 2, 3}, "adamax", RK_FLOAT32},
    {"geea", "dense:6,selu", 9, "id", 200, 250, {"geea", .q = 20}, "adam", RK_FLOAT32},
    {"geea_automatic", "dense:4,tanh", 9, "hw", 200, 260, {"geea"}, "adam", RK_FLOAT32},
    {"geea_automatic_strong", "", 3, "id", 200, 200, {"geea"}, "adam", RK_FLOAT32, .few_texts = true},
    {"geea_bit", "conv:2x1,selu,bn,avgpool:2", 9, "bit5", 201, 251, {"geea", .q = 100}, "rmsprop", RK_INT8,
     BY_POSITION, .transition = true},
    {"geea_skewed", "dense:6,tanh", 9, "hw", 256, 300, {"geea", .q = 50}, "adam", RK_FLOAT32, .transition = true,
     .skewed = true},
    {"geea_skewed_values", "", 5, "id", 200, 200, {"geea", .q = 30}, "adam", RK_FLOAT32, .skewed = true},
    {"geea_one_output", "dense:6,tanh", 9, "hw", 200, 260, {"geea", .q = 50}, "adam", RK_FLOAT32,
     .one_output = true},
    {"geea_one_output_skewed", "", 9, "hw", 200, 260, {"geea", .q = 50}, "adamax", RK_FLOAT32, .skewed = true,
     .one_output = true},
    {"cor", "conv:2x3,selu,avgpool:2", 15, "hw", 50, 57, {"cor"}, "adam", RK_INT16, BY_POSITION, .one_output = true},
    {"bits", "dense:3,bits:3", 11, "id", 50, 57, {"rkl", 1}, "adam", RK_FLOAT32},
    {"weight", "dense:9,relu,dense:2,weight:2", 11, "id", 7, 8, {"nll"}, "adamax", RK_FLOAT32},
    {"xor_of_bits", "dense:8,bits:2,xor", 11, "id", 18, 19, {"nll"}, "adam", RK_FLOAT32},
    {"xor_of_weights", "dense:2,weight:1,xor", 11, "id", 7, 8, {"rkl", 1}, "adam", RK_FLOAT32},
    {"xor_of_free_scores", "dense:512,xor", 5, "id", 3, 4, {"nll"}, "rmsprop", RK_FLOAT32},
};
/* clang-format on */

const size_t n_written_cases = RK_COUNT(written);

static size_t between(rk_random *random, size_t least, size_t most) {
    return least + rk_random_below(random, most - least + 1);
}

/* Writes a layer that fits `*length` positions, and leaves the number that remain. */
static void draw_layer(rk_random *random, size_t *length, char *text, size_t size) {
    static const char *const simple[] = {"selu", "relu", "tanh", "sigmoid", "bn", "bn"};
    size_t kind = rk_random_below(random, 13), units = between(random, 1, 19);
    size_t width = between(random, 1, rk_min(*length, 6)), stride = between(random, 1, 3);
    if (kind < 6) {
        rk_format(text, size, "%s", simple[kind]);
    } else if (kind < 9) {
        bool valid = kind == 8;
        stride = kind == 6 ? 1 : stride;
        rk_format(text, size, "conv:%zux%zu/%zu%s", units, width, stride, valid ? ":valid" : "");
        *length = (*length - (valid ? width : 1)) / stride + 1;
    } else if (kind < 12) {
        stride = rk_random_below(random, 2) ? width : stride;
        rk_format(text, size, "%spool:%zu/%zu", kind == 9 ? "max" : "avg", width, stride);
        *length = (*length - width) / stride + 1;
    } else {
        rk_format(text, size, "dense:%zu", units);
        *length = 1;
    }
}

static engine_case draw_case(size_t seed) {
    static const char *const leakages[] = {"hw", "bit2", "id"}, *const optimizers[] = {"adam", "rmsprop",
                                                                                       "adamax"};
    static const rk_loss losses[] = {{"nll"}, {"rkl", 0.7}, {"cer"}, {"rkl", 1, 2}};
    rk_random random = rk_random_stream(seed, "case", 0);
    engine_case spec = {.leakage = leakages[seed % 3], .loss = losses[seed % 4], .shifted = seed % 5 == 0};
    spec.n_samples = between(&random, 8, 40);
    spec.batch = between(&random, 6, 36);
    spec.n_rows = spec.batch + between(&random, 5, spec.batch);
    spec.optimizer = optimizers[rk_random_below(&random, 3)];
    spec.dtype = (rk_dtype)rk_random_below(&random, RK_N_DTYPES);
    spec.scaling = (scaling)rk_random_below(&random, 3);
    rk_format(spec.name, sizeof spec.name, "random_%zu", seed);
    for (size_t left = between(&random, 2, 6), length = spec.n_samples; left > 0; left--) {
        char layer[20];
        size_t used = strlen(spec.layers);
        draw_layer(&random, &length, layer, sizeof layer);
        rk_format(spec.layers + used, sizeof spec.layers - used, "%s%s", used ? "," : "", layer);
    }
    return spec;
}

engine_case engine_case_at(size_t index) {
    return index < n_written_cases ? written[index] : draw_case(index - n_written_cases);
}
