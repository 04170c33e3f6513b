/* The one option table. Flags, help, Python keywords, search spaces and stored recipes all come from it. */
#include "base/options.h"
#include "base/text.h"

#include <string.h>

/* name, type, form, default, commands, help, min, max */
static const rk_option table[] = {
// clang-format off
#include "base/options/data.def"
#include "base/options/simulate.def"
#include "base/options/leakage.def"
#include "base/options/train.def"
#include "base/options/attack.def"
#include "base/options/study.def"
#include "base/options/evaluate.def"
#include "base/options/general.def"
    // clang-format on
};

size_t rk_option_count(void) { return RK_COUNT(table); }

const rk_option *rk_option_at(size_t index) { return index < RK_COUNT(table) ? &table[index] : NULL; }

const rk_option *rk_option_find(const char *name) { return RK_FIND(table, name); }

bool rk_option_applies(const rk_option *option, const char *command) {
    for (const char *word = option->commands; *word; word += *word == ' ') {
        size_t length = strcspn(word, " ");
        if (*word == '*' || (length == strlen(command) && strncmp(word, command, length) == 0))
            return true;
        word += length;
    }
    return false;
}
