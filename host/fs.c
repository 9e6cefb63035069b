/* Files and folders: what Lua's io and os lack. */
#include "host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static const char *type_name(mode_t mode) {
    if (S_ISREG(mode))
        return "file";
    if (S_ISDIR(mode))
        return "folder";
    return S_ISLNK(mode) ? "link" : "other";
}

static int push_status(lua_State *L, int (*get)(const char *, struct stat *)) {
    const char *path = check_text(L, 1);
    struct stat status;
    if (get(path, &status) < 0)
        return luaL_fileresult(L, 0, path);
    lua_createtable(L, 0, 8);
    set_string(L, "type", type_name(status.st_mode));
    set_integer(L, "size", status.st_size);
    set_integer(L, "allocated", status.st_blocks * 512);
    set_integer(L, "mode", status.st_mode & 07777);
    set_integer(L, "inode", (lua_Integer)status.st_ino);
    set_integer(L, "major", major(status.st_dev));
    set_integer(L, "minor", minor(status.st_dev));
    set_number(L, "accessed", (double)status.st_atim.tv_sec + (double)status.st_atim.tv_nsec / 1e9);
    set_number(L, "modified", (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9);
    return 1;
}

static int fs_stat(lua_State *L) {
    return push_status(L, stat);
}

static int fs_lstat(lua_State *L) {
    return push_status(L, lstat);
}

static int fs_list(lua_State *L) {
    const char *path = check_text(L, 1);
    DIR *folder = opendir(path);
    if (!folder)
        return luaL_fileresult(L, 0, path);
    lua_newtable(L);
    lua_Integer count = 0;
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        lua_pushstring(L, entry->d_name);
        lua_seti(L, -2, ++count);
    }
    int results = errno ? luaL_fileresult(L, 0, path) : 1;
    closedir(folder);
    return results;
}

static int fs_mkdir(lua_State *L) {
    const char *path = check_text(L, 1);
    return luaL_fileresult(L, mkdir(path, (mode_t)luaL_optinteger(L, 2, 0777)) == 0, path);
}

static int fs_chmod(lua_State *L) {
    const char *path = check_text(L, 1);
    return luaL_fileresult(L, chmod(path, (mode_t)luaL_checkinteger(L, 2)) == 0, path);
}

static int fs_touch(lua_State *L) {
    const char *path = check_text(L, 1);
    return luaL_fileresult(L, utimensat(AT_FDCWD, path, NULL, 0) == 0, path);
}

static int fs_realpath(lua_State *L) {
    const char *path = check_text(L, 1);
    char real[PATH_MAX];
    if (!realpath(path, real))
        return luaL_fileresult(L, 0, path);
    lua_pushstring(L, real);
    return 1;
}

static int fs_readlink(lua_State *L) {
    const char *path = check_text(L, 1);
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size < 0)
        return luaL_fileresult(L, 0, path);
    lua_pushlstring(L, target, (size_t)size);
    return 1;
}

static int fs_symlink(lua_State *L) {
    const char *target = check_text(L, 1), *path = check_text(L, 2);
    return luaL_fileresult(L, symlink(target, path) == 0, path);
}

static int fs_free_space(lua_State *L) {
    const char *path = check_text(L, 1);
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        return luaL_fileresult(L, 0, path);
    lua_pushinteger(L, (lua_Integer)status.f_bavail * (lua_Integer)status.f_frsize);
    return 1;
}

/* capacity(path): the bytes and the inodes that its file system has in all. */
static int fs_capacity(lua_State *L) {
    const char *path = check_text(L, 1);
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        return luaL_fileresult(L, 0, path);
    lua_pushinteger(L, (lua_Integer)status.f_blocks * (lua_Integer)status.f_frsize);
    lua_pushinteger(L, (lua_Integer)status.f_files);
    return 2;
}

static FILE *check_file(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef != NULL, 1, "the file is closed");
    return stream->f;
}

static int fs_sync(lua_State *L) {
    FILE *file = check_file(L);
    return luaL_fileresult(L, fflush(file) == 0 && fsync(fileno(file)) == 0, NULL);
}

/* try_lock(file, shared): false while another process is in the way. Closing the file unlocks. */
static int fs_try_lock(lua_State *L) {
    int kind = lua_toboolean(L, 2) ? LOCK_SH : LOCK_EX;
    bool locked = flock(fileno(check_file(L)), kind | LOCK_NB) == 0;
    if (!locked && errno != EWOULDBLOCK)
        return luaL_fileresult(L, 0, NULL);
    lua_pushboolean(L, locked);
    return 1;
}

/* lock_byte(file, offset): a shared lock, which ends when this process closes any copy of the file.
 */
static int fs_lock_byte(lua_State *L) {
    struct flock range = {.l_type = F_RDLCK, .l_start = luaL_checkinteger(L, 2), .l_len = 1};
    return luaL_fileresult(L, fcntl(fileno(check_file(L)), F_SETLK, &range) == 0, NULL);
}

/* byte_holder(file, offset, count): another process that has locked one of these bytes, or false.
 * A count of 0 means all the rest. */
static int fs_byte_holder(lua_State *L) {
    struct flock range = {
        .l_type = F_WRLCK, .l_start = luaL_checkinteger(L, 2), .l_len = luaL_checkinteger(L, 3)};
    if (fcntl(fileno(check_file(L)), F_GETLK, &range) < 0)
        return luaL_fileresult(L, 0, NULL);
    if (range.l_type == F_UNLCK)
        lua_pushboolean(L, false);
    else
        lua_pushinteger(L, range.l_pid);
    return 1;
}

static int close_stream(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

/* A file that lives in memory until it is closed, and a path by which others can open it. */
static int fs_memory_file(lua_State *L) {
    luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    stream->closef = NULL;
    luaL_setmetatable(L, LUA_FILEHANDLE);
    int fd = memfd_create("bench", MFD_CLOEXEC);
    if (fd < 0 || !(stream->f = fdopen(fd, "w+")))
        return luaL_fileresult(L, 0, "memfd_create");
    stream->closef = close_stream;
    lua_pushfstring(L, "/proc/%d/fd/%d", (int)getpid(), fd);
    return 2;
}

int open_fs(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"stat", fs_stat},
        {"lstat", fs_lstat},
        {"list", fs_list},
        {"mkdir", fs_mkdir},
        {"chmod", fs_chmod},
        {"touch", fs_touch},
        {"realpath", fs_realpath},
        {"readlink", fs_readlink},
        {"symlink", fs_symlink},
        {"free_space", fs_free_space},
        {"capacity", fs_capacity},
        {"sync", fs_sync},
        {"try_lock", fs_try_lock},
        {"lock_byte", fs_lock_byte},
        {"byte_holder", fs_byte_holder},
        {"memory_file", fs_memory_file},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
