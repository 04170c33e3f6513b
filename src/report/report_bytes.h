/* The parts of an evaluation's report that go byte by byte. */
#ifndef RK_REPORT_REPORT_BYTES_H
#define RK_REPORT_REPORT_BYTES_H

#include "rankle/evaluate.h"

#include <stdio.h>

/* Of plots, in pixels: that of the page's text. */
enum { RK_REPORT_WIDTH = 960 };

/* Tables with a row a byte. */
void rk_report_figures(const rk_evaluation *evaluation, FILE *stream);
void rk_report_controls(const rk_evaluation *evaluation, FILE *stream);

/* One byte's curves, its leakage and its candidates. */
rk_status rk_report_byte(const rk_byte_evaluation *byte, FILE *stream);

#endif
