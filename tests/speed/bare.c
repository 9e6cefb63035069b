/* The least that timing a command can cost: vfork, exec and wait4. Prints each run's nanoseconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (long long)now.tv_sec * 1000000000 + now.tv_nsec;
}

static long long time_once(char **command) {
    struct rusage usage;
    long long began = now_ns();
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        execv(command[0], command);
        _exit(127);
    }
    wait4(child, NULL, 0, &usage);
    return now_ns() - began;
}

int main(int argc, char **argv) {
    for (long runs = argc > 2 ? strtol(argv[1], NULL, 10) : 0; runs > 0; runs--)
        printf("%lld\n", time_once(argv + 2));
    return 0;
}
