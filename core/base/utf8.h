/* Reading UTF-8 that may be malformed, as any file name may be. No locale is involved. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_REPLACEMENT UINT32_C(0xfffd)

static inline bool utf8_is_surrogate(uint32_t character)
{
    return character >= 0xd800 && character < 0xe000;
}

/* Returns the length of the first character, or zero if it is malformed. `size` is not zero. */
size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *character);

/*
 * Decodes the character at `*text`, which is not the terminator, and steps over it. A byte that
 * starts no well-formed sequence is one UTF8_REPLACEMENT.
 */
uint32_t utf8_next(const char **text);

/* Whether it could forge a line or steer a terminal, so that its bytes are shown as \xNN. */
bool utf8_needs_escape(uint32_t character);

#define UTF8_ESCAPE_LENGTH 4 /* \xNN */
#define UTF8_ESCAPED_SIZE (4 * UTF8_ESCAPE_LENGTH + 1)

/*
 * Steps over one character as utf8_next() does, and writes it to `out`, escaped if it needs that,
 * with a terminator. Returns the address of the terminator.
 */
char *utf8_escape_next(const char **text, char *out);
