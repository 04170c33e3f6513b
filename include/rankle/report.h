/* The report of an evaluation. */
#ifndef RANKLE_REPORT_H
#define RANKLE_REPORT_H

#include "rankle/evaluate.h"

/* The text of report.html, for rk_free: one page for screen and print, with no script, which loads nothing.
 */
RK_API rk_status rk_evaluation_html(const rk_evaluation *evaluation, char **html);

#endif
