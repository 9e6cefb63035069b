/* Reads JSON with RapidJSON, straight into Lua's values. It is the one reader in Debian that is
 * fast, tells 5 from 5.0, and takes the NaN and Infinity that Python writes. */
extern "C" {
#include "host.h"
}

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

namespace {

/* Lua converts the numbers, since RapidJSON's own conversion is not exact. */
constexpr unsigned FLAGS = rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;

/* Has no effect but to limit how deeply the reader recurses. */
class Skipper : public rapidjson::BaseReaderHandler<> {
    int depth = 0;

  public:
    bool StartObject() {
        return ++depth <= JSON_MAX_DEPTH;
    }
    bool StartArray() {
        return StartObject();
    }
    bool EndObject(rapidjson::SizeType) {
        return depth-- > 0;
    }
    bool EndArray(rapidjson::SizeType count) {
        return EndObject(count);
    }
};

/* Keeps the tables that are still open on Lua's stack, each object with its latest key. */
class Builder : public rapidjson::BaseReaderHandler<> {
    lua_State *L;
    int depth = 0;
    bool has_null = false;
    lua_Integer next_index[JSON_MAX_DEPTH + 1] = {}; /* 0 in an object */

    bool add() {
        if (next_index[depth] > 0)
            lua_rawseti(L, -2, next_index[depth]++);
        else if (depth > 0)
            lua_rawset(L, -3);
        return true;
    }
    bool open(lua_Integer first_index) {
        if (depth == JSON_MAX_DEPTH)
            return false;
        lua_newtable(L);
        next_index[++depth] = first_index;
        return true;
    }

  public:
    explicit Builder(lua_State *state) : L(state) {
    }
    bool HasNull() const {
        return has_null;
    }

    bool Null() {
        has_null = true;
        lua_pushlightuserdata(L, nullptr);
        return add();
    }
    bool Bool(bool value) {
        lua_pushboolean(L, value);
        return add();
    }
    bool RawNumber(const char *text, rapidjson::SizeType, bool) {
        if (!lua_stringtonumber(L, text))
            lua_pushnumber(L, strtod(text, nullptr)); /* NaN or Infinity */
        return add();
    }
    bool Key(const char *text, rapidjson::SizeType size, bool) {
        lua_pushlstring(L, text, size);
        return true;
    }
    bool String(const char *text, rapidjson::SizeType size, bool copy) {
        return Key(text, size, copy) && add();
    }
    bool StartObject() {
        return open(0);
    }
    bool StartArray() {
        return open(1);
    }
    bool EndArray(rapidjson::SizeType) {
        depth--;
        return add();
    }
    bool EndObject(rapidjson::SizeType count) {
        if (count == 0)
            luaL_setmetatable(L, JSON_OBJECT);
        return EndArray(count);
    }
};

int push_mistake(lua_State *L, rapidjson::ParseResult result, lua_Integer first) {
    bool is_too_deep = result.Code() == rapidjson::kParseErrorTermination;
    push_failure(L, is_too_deep ? "It is nested too deeply." : GetParseError_En(result.Code()));
    lua_pushinteger(L, first + (lua_Integer)result.Offset());
    return 3;
}

} // namespace

/* decode(text): the value, and whether it holds a null. For a mistake: nil, its cause and its byte.
 */
int json_decode(lua_State *L) {
    rapidjson::StringStream stream(check_text(L, 1));
    luaL_checkstack(L, 2 * JSON_MAX_DEPTH + 8, "JSON");
    Builder builder(L);
    rapidjson::ParseResult result = rapidjson::Reader().Parse<FLAGS>(stream, builder);
    if (result.IsError())
        return push_mistake(L, result, 1);
    lua_pushboolean(L, builder.HasNull());
    return 2;
}

/* skip(text, at): the byte after the value that starts at that one. For a mistake, as decode. */
int json_skip(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    lua_Integer first = luaL_checkinteger(L, 2);
    luaL_argcheck(L, first >= 1 && (size_t)first <= size + 1, 2, "is outside the text");
    rapidjson::StringStream stream(text + first - 1);
    Skipper skipper;
    rapidjson::ParseResult result =
        rapidjson::Reader().Parse<FLAGS | rapidjson::kParseStopWhenDoneFlag>(stream, skipper);
    if (result.IsError())
        return push_mistake(L, result, first);
    lua_pushinteger(L, first + (lua_Integer)stream.Tell());
    return 1;
}
