/* The table of presets. Its rows are in train/presets/. */
#include "base/text.h"
#include "train/recipe.h"

static const rk_preset presets[] = {
// clang-format off
#include "train/presets/papers.def"
#include "train/presets/tied.def"
    // clang-format on
};

const rk_preset *rk_preset_at(size_t index) { return index < RK_COUNT(presets) ? &presets[index] : NULL; }

const rk_preset *rk_preset_find(const char *name) { return RK_FIND(presets, name); }
