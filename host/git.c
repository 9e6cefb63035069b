/* Reads repositories through libgit2. Nothing here writes to one, and nothing walks history:
 * libgit2's revision walk fails in a shallow clone. */
#include "host.h"

#include <git2.h>

#define REPOSITORY "bench.repository"

struct repository {
    git_repository *handle;
};

static git_repository *check_repository(lua_State *L) {
    const struct repository *repository = luaL_checkudata(L, 1, REPOSITORY);
    luaL_argcheck(L, repository->handle != NULL, 1, "the repository is closed");
    return repository->handle;
}

static int push_git_failure(lua_State *L) {
    const git_error *error = git_error_last();
    return push_failure(L, error ? error->message : "libgit2 failed");
}

static int git_open(lua_State *L) {
    static bool initialised; /* on first use: it takes longer than the rest of start-up */
    const char *path = check_text(L, 1);
    if (!initialised && git_libgit2_init() < 0)
        return push_git_failure(L);
    initialised = true;
    struct repository *repository = lua_newuserdatauv(L, sizeof *repository, 0);
    repository->handle = NULL;
    luaL_setmetatable(L, REPOSITORY);
    if (git_repository_open_ext(&repository->handle, path, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0)
        return push_git_failure(L);
    return 1;
}

static int git_close(lua_State *L) {
    struct repository *repository = luaL_checkudata(L, 1, REPOSITORY);
    git_repository_free(repository->handle);
    repository->handle = NULL;
    return 0;
}

/* repository:object_id(name): the id of what a name such as "main:src" stands for. */
static int git_object_name(lua_State *L) {
    git_object *object;
    if (git_revparse_single(&object, check_repository(L), check_text(L, 2)) < 0)
        return push_git_failure(L);
    lua_pushstring(L, git_oid_tostr_s(git_object_id(object)));
    git_object_free(object);
    return 1;
}

/* repository:read(id): an object's content and type, as `git cat-file` gives them. */
static int git_read(lua_State *L) {
    git_repository *repository = check_repository(L);
    git_oid id;
    git_odb *objects;
    if (git_oid_fromstrp(&id, check_text(L, 2)) < 0 || git_repository_odb(&objects, repository) < 0)
        return push_git_failure(L);
    git_odb_object *object;
    int failed = git_odb_read(&object, objects, &id);
    git_odb_free(objects);
    if (failed)
        return push_git_failure(L);
    lua_pushlstring(L, git_odb_object_data(object), git_odb_object_size(object));
    lua_pushstring(L, git_object_type2string(git_odb_object_type(object)));
    git_odb_object_free(object);
    return 2;
}

int open_git(lua_State *L) {
    static const luaL_Reg methods[] = {{"object_id", git_object_name},
                                       {"read", git_read},
                                       {"close", git_close},
                                       {"__gc", git_close},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", git_open}, {NULL, NULL}};
    define_class(L, REPOSITORY, methods);
    luaL_newlib(L, functions);
    return 1;
}
