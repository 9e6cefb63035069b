/* For LD_PRELOAD. NFS turns flock into a lock on the file's whole range of bytes, which needs a
 * file that is open for writing if it is exclusive, and for reading if it is shared. */
#include <fcntl.h>
#include <sys/file.h>

int flock(int fd, int operation) {
    struct flock whole = {.l_type = F_UNLCK};
    if (operation & (LOCK_EX | LOCK_SH))
        whole.l_type = operation & LOCK_EX ? F_WRLCK : F_RDLCK;
    return fcntl(fd, operation & LOCK_NB ? F_OFD_SETLK : F_OFD_SETLKW, &whole);
}
