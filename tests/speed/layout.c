// A small interpreter whose speed depends on where the linker puts its instructions.
// The benchmark puts harmless changes in front of it, and defines WORK.
#include <stdio.h>

#ifndef WORK
#define WORK 1000
#endif

typedef struct {
    long stack[8];
    int top;
} Machine;

#define INSTRUCTION(name, body)                                                                    \
    __attribute__((noinline)) static void name(Machine *m) {                                       \
        body;                                                                                      \
    }

INSTRUCTION(push, m->stack[m->top++ & 7] = 7)
INSTRUCTION(add, m->stack[m->top & 7] += m->stack[(m->top + 1) & 7])
INSTRUCTION(flip, m->stack[m->top & 7] ^= 0x55)
INSTRUCTION(drop, m->top = (m->top + 7) & 7)
INSTRUCTION(scan, for (volatile int at = 0; at < 3; at++) m->stack[at] += m->top)

static void (*volatile program[])(Machine *) = {push, add, scan, flip, push, scan, drop, add};

static long recurse(int depth) {
    static long (*volatile self)(int) = recurse;
    return depth < 2 ? depth : self(depth - 1) + self(depth - 2);
}

int main(int count, char **words) {
    Machine machine = {0};
    for (int round = 0; round < WORK; round++) {
        if (count > 1 && words[1][0] == 'c') {
            machine.stack[0] += recurse(21);
        } else {
            for (int step = 0; step < 30000; step++) {
                program[step & 7](&machine);
            }
        }
    }
    printf("%ld\n", machine.stack[0]);
    return 0;
}
