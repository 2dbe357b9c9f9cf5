#include "base/utf8.h"

#include <stdio.h>

/* How many continuation bytes a first byte announces, or zero if it cannot be first. */
static unsigned continuation_count(uint8_t first)
{
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    if (first < 0xe0)
        return 1;
    return first < 0xf0 ? 2 : 3;
}

static bool is_well_formed(uint32_t character, unsigned continuations)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    return character >= least[continuations] && character <= 0x10ffff &&
           !utf8_is_surrogate(character);
}

size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *character)
{
    unsigned continuations = continuation_count(bytes[0]);
    *character = bytes[0];
    if (continuations == 0 || continuations >= size)
        return bytes[0] < 0x80;

    *character &= 0x3fU >> continuations;
    for (unsigned i = 1; i <= continuations; i++) {
        if ((bytes[i] & 0xc0U) != 0x80)
            return 0;
        *character = *character << 6U | (bytes[i] & 0x3fU);
    }
    return is_well_formed(*character, continuations) ? continuations + 1 : 0;
}

/* The terminator is no continuation byte, so nothing beyond it is read. */
uint32_t utf8_next(const char **text)
{
    uint32_t character;
    size_t size = utf8_decode((const uint8_t *)*text, SIZE_MAX, &character);
    *text += size > 0 ? size : 1;
    return size > 0 ? character : UTF8_REPLACEMENT;
}

bool utf8_needs_escape(uint32_t character)
{
    bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    return is_control || character == 0x2028 || character == 0x2029 ||
           character == UTF8_REPLACEMENT;
}

char *utf8_escape_next(const char **text, char *out)
{
    const unsigned char *byte = (const unsigned char *)*text;
    bool is_escaped = utf8_needs_escape(utf8_next(text));
    for (; byte < (const unsigned char *)*text; byte++) {
        if (is_escaped)
            out += snprintf(out, UTF8_ESCAPE_LENGTH + 1, "\\x%02x", *byte);
        else
            *out++ = (char)*byte;
    }
    *out = '\0';
    return out;
}
