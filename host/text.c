/* Hot loops over bytes: digests, decompression, UTF-8 and the spelling of numbers. */
#include "host.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <wchar.h>
#include <zlib.h>

/* The length of the well-formed UTF-8 sequence that starts the text, or 0. */
size_t utf8_length(const unsigned char *text, size_t size) {
    unsigned first = text[0];
    if (first < 0x80)
        return 1;
    size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    if (first < 0xc2 || first > 0xf4 || size < length)
        return 0;
    unsigned long code = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    return overlong || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

/* Replaces each byte that is not UTF-8 with U+FFFD. */
static int valid_utf8(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    luaL_Buffer out;
    luaL_buffinit(L, &out);
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        uint64_t eight;
        if (size - at >= sizeof eight) {
            memcpy(&eight, text + at, sizeof eight);
            if (!(eight & 0x8080808080808080U)) {
                at += sizeof eight;
                continue;
            }
        }
        size_t length = utf8_length((const unsigned char *)text + at, size - at);
        if (length == 0) {
            luaL_addlstring(&out, text + copied, at - copied);
            luaL_addstring(&out, "\xef\xbf\xbd");
            copied = at + 1;
        }
        at += length ? length : 1;
    }
    if (copied == 0) {
        lua_pushvalue(L, 1);
        return 1;
    }
    luaL_addlstring(&out, text + copied, size - copied);
    luaL_pushresult(&out);
    return 1;
}

/* to_utf8(bytes, encoding): the text, and where in it the first byte stands that is no character.
 * Such a byte becomes U+FFFD and its two hexadecimal digits, so that different texts stay apart. */
static int to_utf8(lua_State *L) {
    size_t left, first_stray = 0;
    char *in = (char *)luaL_checklstring(L, 1, &left);
    const char *encoding = check_text(L, 2);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return luaL_fileresult(L, 0, encoding);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    while (left > 0) {
        char piece[1 << 14], *out = piece;
        size_t room = sizeof piece;
        bool is_stray = iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno != E2BIG;
        luaL_addlstring(&buffer, piece, (size_t)(out - piece));
        if (is_stray && !first_stray)
            first_stray = luaL_bufflen(&buffer) + 1;
        /* In UTF-16 it takes a second byte to get back in step. */
        for (int size = strncasecmp(encoding, "UTF-16", 6) ? 1 : 2;
             is_stray && size > 0 && left > 0; size--, left--)
            luaL_addlstring(
                &buffer, piece,
                (size_t)snprintf(piece, sizeof piece, "\xef\xbf\xbd%02X", (unsigned char)*in++));
    }
    iconv_close(converter);
    luaL_pushresult(&buffer);
    if (!first_stray)
        return 1;
    lua_pushinteger(L, (lua_Integer)first_stray);
    return 2;
}

/* The columns that a character takes on a terminal, whatever the user's locale is. */
static int character_width(lua_State *L) {
    static locale_t utf8;
    wchar_t character = (wchar_t)luaL_checkinteger(L, 1);
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    int width = wcwidth(character);
    uselocale(before);
    lua_pushinteger(L, width < 0 ? 1 : width);
    return 1;
}

/* Most measured values have few decimals, and for those printf and strtod are a slow detour.
 * Returns 0 for any other. */
static int format_decimal(char *text, double number) {
    double size = fabs(number), scale = 1;
    int decimals = 0;
    if (size < 1e-4)
        return 0;
    for (; size * scale < 1e14; decimals++)
        scale *= 10;
    long long digits = llround(size * scale);
    if (digits >= 1000000000000000 || (double)digits / scale != size)
        return 0;
    for (; decimals > 1 && digits % 10 == 0; decimals--)
        digits /= 10;
    char backwards[NUMBER_SIZE];
    int count = 0, length = 0;
    for (; digits > 0 || count <= decimals; digits /= 10)
        backwards[count++] = (char)('0' + digits % 10);
    if (number < 0)
        text[length++] = '-';
    for (; count > 0; count--) {
        if (count == decimals)
            text[length++] = '.';
        text[length++] = backwards[count - 1];
    }
    return decimals > 0 ? length : 0;
}

/* Writes a finite float with the fewest digits that read back as the same number, spelt as
 * Python spells it: always with a point or an exponent, and the latter from 1e16 and below 1e-4. */
int format_number(char *text, double number) {
    int size = format_decimal(text, number);
    if (size > 0)
        return size;
    if (number == trunc(number) && fabs(number) < 1e15)
        return snprintf(text, NUMBER_SIZE, "%.1f", number);
    /* %g drops trailing zeros, and any 15 digits survive a normal double. */
    int digits = isnormal(number) ? 15 : 1;
    do
        size = snprintf(text, NUMBER_SIZE, "%.*g", digits, number);
    while (strtod(text, NULL) != number && ++digits <= 17);
    bool exponent = strchr(text, 'e') != NULL;
    if (fabs(number) >= 1e16 && !exponent)
        return snprintf(text, NUMBER_SIZE, "%.*e", digits - 1, number);
    if (fabs(number) >= 1e15 && fabs(number) < 1e16 && (exponent || !strchr(text, '.')))
        return snprintf(text, NUMBER_SIZE, "%.1f", number);
    return size;
}

static int number_text(lua_State *L) {
    char text[NUMBER_SIZE];
    double number = luaL_checknumber(L, 1);
    if (lua_isinteger(L, 1) || !isfinite(number))
        luaL_tolstring(L, 1, NULL);
    else
        lua_pushlstring(L, text, (size_t)format_number(text, number));
    return 1;
}

static int sha256(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    char digest[SHA256_DIGEST_STRING_LENGTH];
    lua_pushstring(L, SHA256Data((const uint8_t *)text, size, digest));
    return 1;
}

static int sha256_file(lua_State *L) {
    const char *path = check_text(L, 1);
    char digest[SHA256_DIGEST_STRING_LENGTH];
    if (!SHA256File(path, digest))
        return luaL_fileresult(L, 0, path);
    lua_pushstring(L, digest);
    return 1;
}

static const char TOO_LARGE[] = "it unpacks to more than the limit";

/* Inflates all members of a gzip file, and keeps what fits into the `room` at `out`. */
static const char *inflate_all(const char *data, size_t size, char *out, size_t room, size_t limit,
                               size_t *total) {
    static unsigned char chunk[65536];
    z_stream stream = {.next_in = (unsigned char *)data, .avail_in = (unsigned)size};
    if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK)
        return "out of memory";
    const char *problem = NULL;
    for (*total = 0;;) {
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        int status = inflate(&stream, Z_NO_FLUSH);
        size_t got = sizeof chunk - stream.avail_out;
        if (status != Z_OK && status != Z_STREAM_END)
            problem =
                status == Z_BUF_ERROR ? "the gzip data ends early" : "the gzip data is broken";
        else if (got > limit - *total)
            problem = TOO_LARGE;
        if (problem)
            break;
        if (*total + got <= room)
            memcpy(out + *total, chunk, got);
        *total += got;
        if (status == Z_STREAM_END && (stream.avail_in == 0 || stream.next_in[0] != 0x1f))
            break;
        if (status == Z_STREAM_END)
            inflateReset(&stream);
    }
    inflateEnd(&stream);
    return problem;
}

/* gunzip(data, limit). Past the first megabytes it only counts, and then starts again, so data
 * past the limit costs no memory. A failure's third value says whether that was the cause. */
static int gunzip(lua_State *L) {
    size_t size, total;
    const char *data = luaL_checklstring(L, 1, &size);
    lua_Integer limit = luaL_checkinteger(L, 2);
    luaL_argcheck(L, size <= UINT_MAX, 1, "too large");
    luaL_argcheck(L, limit >= 0, 2, "is negative");
    size_t room = 8 << 20;
    luaL_Buffer out;
    const char *problem =
        inflate_all(data, size, luaL_buffinitsize(L, &out, room), room, (size_t)limit, &total);
    if (problem) {
        push_failure(L, problem);
        lua_pushboolean(L, problem == TOO_LARGE);
        return 3;
    }
    if (total > room)
        inflate_all(data, size, luaL_prepbuffsize(&out, total), total, total, &total);
    luaL_pushresultsize(&out, total);
    return 1;
}

int open_text(lua_State *L) {
    static const luaL_Reg functions[] = {{"valid_utf8", valid_utf8},
                                         {"number", number_text},
                                         {"sha256", sha256},
                                         {"sha256_file", sha256_file},
                                         {"gunzip", gunzip},
                                         {"read_row", read_row},
                                         {"to_utf8", to_utf8},
                                         {"character_width", character_width},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
