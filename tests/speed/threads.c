/* Two threads that share WORK pieces of arithmetic and memory traffic. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifndef WORK
#define WORK 1000
#endif

enum { CELLS = 1 << 16, STEPS = 1000000 };

static atomic_int taken;

static void *work(void *table) {
    unsigned long *cells = table, state = 1;
    while (atomic_fetch_add(&taken, 1) < WORK) {
        for (int step = 0; step < STEPS; step++) {
            state = state * 6364136223846793005UL + 1442695040888963407UL;
            cells[(state >> 33) % CELLS] += state;
        }
    }
    return table;
}

int main(void) {
    static unsigned long tables[2][CELLS];
    pthread_t other;
    if (pthread_create(&other, NULL, work, tables[0]) != 0)
        return EXIT_FAILURE;
    work(tables[1]);
    return pthread_join(other, NULL);
}
