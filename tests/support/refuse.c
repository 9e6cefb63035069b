/* refuse CALL COMMAND...: runs a command on a kernel that refuses one system call. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        unsigned number;
    } calls[] = {{"prctl", SYS_prctl},
                 {"signalfd", SYS_signalfd4},
                 {"pipe2", SYS_pipe2},
                 {"syncfs", SYS_syncfs},
                 {"perf_event_open", SYS_perf_event_open},
                 {"readdir", SYS_getdents64}};
    for (size_t i = 0; argc > 2 && i < sizeof calls / sizeof calls[0]; i++) {
        struct sock_filter filter[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        struct sock_fprog program = {sizeof filter / sizeof filter[0], filter};
        if (!strcmp(argv[1], calls[i].name) && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
            execv(argv[2], argv + 2);
    }
    return 125;
}
