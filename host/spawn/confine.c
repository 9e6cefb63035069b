/* Shuts this process, and all that it will start, off from the rest of the machine with Landlock.
 *
 * Each rule is a path after a letter: "r" to read and run what is below it, "w" to change it too.
 * Landlock also keeps them from looking into any other process. */
#include "spawn.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As in linux/landlock.h, which older systems have without the later ones. */
enum {
    EXECUTE = 1 << 0,
    WRITE_FILE = 1 << 1,
    READ_FILE = 1 << 2,
    READ_DIR = 1 << 3,
    MAKE_CHAR = 1 << 6,
    MAKE_BLOCK = 1 << 11,
    TRUNCATE = 1 << 14,
    RESOLVE_UNIX = 1 << 16,
    UP_TO_TRUNCATE = 2 * TRUNCATE - 1,
    OF_A_FILE = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | RESOLVE_UNIX,
};
enum { RULE_PATH_BENEATH = 1, SCOPE_ABSTRACT_SOCKETS = 1, HAS_SCOPES = 6, HAS_RESOLVE_UNIX = 9 };

/* A path that is gone allows nothing. */
static bool allow(int ruleset, const char *path, uint64_t rights) {
    struct __attribute__((packed)) {
        uint64_t rights;
        int32_t fd;
    } rule = {rights, open(path, O_PATH | O_CLOEXEC | O_NOFOLLOW)};
    struct stat status;
    if (rule.fd < 0)
        return true;
    if (fstat(rule.fd, &status) < 0 || !S_ISDIR(status.st_mode))
        rule.rights &= OF_A_FILE;
    long failed = syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0);
    close(rule.fd);
    return !failed || errno == EBADFD; /* such as a namespace's file, which no rule is about */
}

/* root keeps what it needs to unpack an archive. The rest would let it around Landlock. */
static bool drop_capabilities(void) {
    static const uint32_t KEPT = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER |
                                 1U << CAP_FSETID | 1U << CAP_SETGID | 1U << CAP_SETUID;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[2];
    if (syscall(SYS_capget, &header, held) < 0)
        return false;
    uint32_t left = held[0].permitted & KEPT;
    struct __user_cap_data_struct kept[2] = {{.effective = left, .permitted = left}};
    return syscall(SYS_capset, &header, kept) == 0;
}

bool confine(char *const *rules) {
    long version = landlock_version();
    struct {
        uint64_t files, network, scopes;
    } handled = {UP_TO_TRUNCATE | (version >= HAS_RESOLVE_UNIX ? RESOLVE_UNIX : 0), 0,
                 version >= HAS_SCOPES ? SCOPE_ABSTRACT_SOCKETS : 0};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return false;
    uint64_t writing = handled.files & ~(uint64_t)(MAKE_CHAR | MAKE_BLOCK);
    bool ok = allow(ruleset, "/", READ_DIR);
    for (; ok && *rules; rules++)
        ok = allow(ruleset, *rules + 1, **rules == 'w' ? writing : EXECUTE | READ_FILE);
    ok = ok && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && drop_capabilities() &&
         syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
    close(ruleset);
    return ok;
}
