#include "aes/target.h"
#include "aes/cipher.h"
#include "base/text.h"

#include <pthread.h>
#include <string.h>

const rk_target rk_targets[RK_N_TARGETS] = {
    {"sbox", .through_sbox = true},
    {"sbox-in"},
    {"last-round", .last_round = true, .through_sbox = true, .transition = true},
    {"last-sbox-in", .last_round = true, .through_sbox = true},
};

const rk_target *rk_target_find(const char *name) { return RK_FIND(rk_targets, name); }

const uint8_t *rk_target_table(const rk_target *target) {
    const rk_aes_tables *tables = rk_aes_get_tables();
    if (!target->through_sbox)
        return tables->identity;
    return target->last_round ? tables->inverse_sbox : tables->sbox;
}

static rk_leakage_model models[10] = {{"id", 256}, {"hw", 9},   {"bit0", 2}, {"bit1", 2}, {"bit2", 2},
                                      {"bit3", 2}, {"bit4", 2}, {"bit5", 2}, {"bit6", 2}, {"bit7", 2}};

static void make_models(void) {
    for (unsigned value = 0; value < RK_N_VALUES; value++) {
        models[0].class_of[value] = (uint8_t)value;
        models[1].class_of[value] = (uint8_t)__builtin_popcount(value);
        for (unsigned bit = 0; bit < 8; bit++)
            models[2 + bit].class_of[value] = value >> bit & 1;
        for (size_t i = 0; i < RK_COUNT(models); i++)
            models[i].prior[models[i].class_of[value]] += 1.0 / RK_N_VALUES;
    }
}

const rk_leakage_model *rk_leakage_model_find(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_models);
    for (size_t i = 0; i < RK_COUNT(models); i++)
        if (strcmp(models[i].name, name) == 0)
            return &models[i];
    return NULL;
}
