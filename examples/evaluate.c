/* Evaluates a trace file, and prints each byte's verdict and the key.
 *
 *     cc evaluate.c $(pkg-config --cflags --libs rankle) -o evaluate && ./evaluate device.h5 */
#include <rankle/rankle.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s DATA\n", argv[0]);
        return 2;
    }
    rk_options *options = NULL;
    rk_evaluation *evaluation = NULL;
    rk_status status = rk_options_create(&options);
    if (status == RK_OK)
        status = rk_options_set(options, "seed", "7");
    if (status == RK_OK)
        status = rk_evaluate_files(argv[1], NULL, options, &evaluation);
    if (status == RK_OK) {
        for (size_t i = 0; i < evaluation->n_bytes; i++)
            printf("byte %zu: %s\n", evaluation->bytes[i].byte, evaluation->bytes[i].verdict);
        printf("key: %s\n", evaluation->key ? evaluation->key : "not found");
    } else {
        fprintf(stderr, "%s\n", rk_last_error());
    }
    rk_evaluation_free(evaluation);
    rk_options_free(options);
    return status != RK_OK;
}
