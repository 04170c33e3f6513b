/* Targets, the values that leak, and leakage models, which map a value to a class. */
#ifndef RK_AES_TARGET_H
#define RK_AES_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RK_N_VALUES = 256, RK_N_TARGETS = 4 };

/* Every target is table[text[byte] ^ key] ^ partner. */
typedef struct {
    const char *name;
    bool last_round; /* the text is the ciphertext and the key the last round key */
    bool through_sbox;
    bool transition; /* the partner is the ciphertext byte that overwrites the value; otherwise 0 */
} rk_target;

extern const rk_target rk_targets[RK_N_TARGETS];

/* NULL if there is no such target. */
const rk_target *rk_target_find(const char *name);
const uint8_t *rk_target_table(const rk_target *target);

typedef struct {
    char name[8];
    size_t n_classes;
    uint8_t class_of[RK_N_VALUES];
    double prior[RK_N_VALUES]; /* of each class, when values are uniform */
} rk_leakage_model;

/* "id", "hw" or "bit0" to "bit7"; NULL for any other name. */
const rk_leakage_model *rk_leakage_model_find(const char *name);

#endif
