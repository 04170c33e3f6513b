/* What the tests of the GPU engine share. */
#ifndef TESTS_GPU_H
#define TESTS_GPU_H

/* Prints the device's name. With none, it ends the program as skipped, or as failed if RANKLE_REQUIRE_GPU is
 * set. */
void require_gpu(void);

#endif
