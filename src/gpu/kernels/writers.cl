/* The only templates that write to memory. Each item of work has its own outputs and adds in a fixed order, so
 * the result is the same for any number of threads. Neighbouring items touch neighbouring addresses.
 *
 * A template runs from its name to the next empty line. The planner binds the words in capitals. */

/* TERM as an array. An item computes RUN rows before it writes, so that they share their loads. */
INLINE void store(model m) {
    for (uint item = m.thread; item < ROW_TILES * COLUMNS; item += m.n_threads) {
        uint tile = item / COLUMNS, column = item % COLUMNS;
        if (tile >= ROWS)
            break;
        float values[RUN];
        UNROLL for (uint i = 0; i < RUN; i++) values[i] = TERM(m, least(tile + i * ROW_TILES, ROWS - 1), column);
        UNROLL for (uint i = 0; i < RUN; i++) {
            if (tile + i * ROW_TILES < ROWS)
                m.work[AT + item + i * ROW_TILES * COLUMNS] = values[i];
        }
    }
}

/* [PARTS][2][MAX_COLUMNS]: the pair TERM, added down its rows. */
INLINE void add_up(model m) {
    for (uint item = m.thread; item < PARTS * COLUMNS; item += m.n_threads) {
        uint part = PARTS_FIRST ? item % PARTS : item / MAX_COLUMNS;
        uint column = PARTS_FIRST ? item / PARTS : item % MAX_COLUMNS;
        pair sum = both(0, 0);
        for (uint row = part; row < ROWS; row += PARTS) {
            pair term = TERM(m, row, column);
            sum = both(sum.x + term.x, sum.y + term.y);
        }
        m.work[AT + 2 * part * MAX_COLUMNS + column] = sum.x;
        m.work[AT + (2 * part + 1) * MAX_COLUMNS + column] = sum.y;
    }
}

/* [PARTS][MAX_ROWS][COLUMNS]: LEFT times RIGHT, plus BIAS in each row. An item holds a tile in registers. */
INLINE void multiply(model m) {
    for (uint item = m.thread; item < PARTS * ROW_TILES * COLUMN_TILES; item += m.n_threads) {
        uint left = item % COLUMN_TILES, rest = item / COLUMN_TILES;
        uint part = PARTS_FIRST ? rest % PARTS : rest / ROW_TILES;
        uint top = PARTS_FIRST ? rest / PARTS : rest % ROW_TILES;
        if (top >= ROWS)
            continue;
        float sums[TILE_ROWS][TILE_COLUMNS];
        UNROLL for (uint j = 0; j < TILE_COLUMNS; j++) {
            float bias = part ? 0 : BIAS(m, 0, least(left + j * COLUMN_TILES, COLUMNS - 1));
            UNROLL for (uint i = 0; i < TILE_ROWS; i++) sums[i][j] = bias;
        }
        enum { depth = TILE_ROWS * TILE_COLUMNS > 32 ? 2 : 4 }; /* more would spill registers */
        UNROLL_BY_DEPTH for (size_t k = part; k < DEPTH; k += PARTS) {
            float right[TILE_COLUMNS];
            UNROLL for (uint j = 0; j < TILE_COLUMNS; j++) {
                right[j] = RIGHT(m, k, least(left + j * COLUMN_TILES, COLUMNS - 1));
            }
            UNROLL for (uint i = 0; i < TILE_ROWS; i++) {
                float x = LEFT(m, least(top + i * ROW_TILES, ROWS - 1), k);
                UNROLL for (uint j = 0; j < TILE_COLUMNS; j++) sums[i][j] = vfma(x, right[j], sums[i][j]);
            }
        }
        UNROLL for (uint i = 0; i < TILE_ROWS; i++) {
            UNROLL for (uint j = 0; j < TILE_COLUMNS; j++) {
                uint row = top + i * ROW_TILES, column = left + j * COLUMN_TILES;
                if (row < ROWS && column < COLUMNS)
                    m.work[AT + (part * MAX_ROWS + row) * COLUMNS + column] = sums[i][j];
            }
        }
    }
}

/* The workspace starts with the parameters; their gradient and two moments follow, each SPAN further on. */
INLINE void optimise(model m) {
    uint optimizer = m.job->optimizer;
    float rate = tables_of(m)->rates[m.step];
    for (uint item = m.thread; item < SIZE; item += m.n_threads) {
        GLOBAL float *parameter = m.work + AT + item;
        float gradient = GRADIENT(m, 0, item), first = parameter[2 * SPAN], second = parameter[3 * SPAN];
        float step = optimizer == ADAM     ? rk_adam(gradient, &first, &second)
                     : optimizer == ADAMAX ? rk_adamax(gradient, &first, &second)
                                           : rk_rmsprop(gradient, &second);
        parameter[0] = vfma(-rate, step, parameter[0]);
        parameter[SPAN] = gradient;
        parameter[2 * SPAN] = first;
        parameter[3 * SPAN] = second;
    }
}
