#include "spark/skew/folding.h"

#include "base/text.h"
#include "base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

enum {
    DOTTED_CAPITAL_I = 0x130,
    FINAL_SIGMA = 0x3c2,
    SIGMA = 0x3c3,
};

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static void put_lower(struct builder *out, uint32_t character)
{
    if (character == DOTTED_CAPITAL_I)
        put_string(out, "i\u0307");
    else
        put_character(out, character == FINAL_SIGMA ? SIGMA : towlower_l(character, unicode));
}

struct bytes fold_text(const char *collation, struct bytes text, struct folded *room)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    for (bool trims = strstr(collation, "_RTRIM");
         trims && text.size > 0 && text.start[text.size - 1] == ' ';)
        text.size--;
    if (!starts_with(collation, "UTF8_LCASE") || pthread_once(&once, load_unicode) != 0 || !unicode)
        return text;
    /* At its limit from the start, the builder never allocates. */
    struct builder out = {room->bytes, .capacity = sizeof room->bytes, .limit = sizeof room->bytes};
    for (size_t at = 0, size; at < text.size && !out.has_failed; at += size) {
        uint32_t character;
        if ((size = utf8_decode(text.start + at, text.size - at, &character)) == 0)
            return text;
        put_lower(&out, character);
    }
    return out.has_failed ? text : built(&out);
}
