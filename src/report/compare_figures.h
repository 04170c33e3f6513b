/* The figures of a comparison. Most have a line for each value of the first option, and a panel for each
 * combination of the others. */
#ifndef RK_REPORT_COMPARE_FIGURES_H
#define RK_REPORT_COMPARE_FIGURES_H

#include "base/error.h"
#include "rankle/compare.h"

/* Writes every figure that applies into the folder. */
rk_status rk_comparison_save_figures(const rk_comparison *comparison, const char *folder);

#endif
