#include "spark/sql/letter_case.h"

#include "base/digits.h"
#include "base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

enum {
    SHARP_S = 0xdf,
    DOTTED_CAPITAL_I = 0x130,
    CAPITAL_SIGMA = 0x3a3,
    FINAL_SIGMA = 0x3c2,
    SIGMA = 0x3c3,
};

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Flips the case of the 26 letters from `first` on, in 8 bytes of ASCII at once. */
static uint64_t flip_letters(uint64_t word, unsigned first)
{
    uint64_t are_letters =
        (word + EACH_BYTE(0x80 - first)) & ~(word + EACH_BYTE(0x80 - first - 26));
    return word ^ (are_letters & EACH_BYTE(0x80)) >> 2;
}

/* Appends nothing and returns false unless all of the text is ASCII. */
static bool put_ascii(struct builder *out, struct bytes text, unsigned first)
{
    uint8_t *to = builder_room(out, text.size);
    uint64_t all = 0;
    size_t at = 0;
    for (uint64_t word; to && at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.start + at, sizeof word);
        all |= word;
        word = flip_letters(word, first);
        memcpy(to + at, &word, sizeof word);
    }
    for (; to && at < text.size; at++) {
        all |= text.start[at];
        to[at] = (uint8_t)flip_letters(text.start[at], first);
    }
    if (to && !(all & EACH_BYTE(0x80)))
        out->size += text.size;
    return !(all & EACH_BYTE(0x80));
}

static bool starts_with_letter(struct bytes text, size_t at)
{
    uint32_t character;
    return at < text.size && utf8_decode(text.start + at, text.size - at, &character) > 0 &&
           iswalpha_l(character, unicode);
}

static void put_lower(struct builder *out, uint32_t character)
{
    if (character == DOTTED_CAPITAL_I)
        put_string(out, "i\u0307");
    else
        put_character(out, towlower_l(character, unicode));
}

bool put_in_case(struct builder *out, struct bytes text, enum letter_case wanted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (text.size == 0 ||
        (wanted != TITLE_CASE && put_ascii(out, text, wanted == UPPER_CASE ? 'a' : 'A')))
        return true;
    if (pthread_once(&once, load_unicode) != 0 || !unicode)
        return false;
    uint32_t before = ' ';
    for (size_t at = 0, size; at < text.size; at += size) {
        uint32_t character;
        if ((size = utf8_decode(text.start + at, text.size - at, &character)) == 0)
            return false;
        if (wanted == UPPER_CASE && character == SHARP_S)
            put_string(out, "SS");
        else if (wanted == UPPER_CASE || (wanted == TITLE_CASE && before == ' '))
            put_character(out, towupper_l(character, unicode));
        else if (wanted == FOLDED_CASE)
            put_lower(out, character == FINAL_SIGMA ? SIGMA : character);
        else if (character == CAPITAL_SIGMA && iswalpha_l(before, unicode) &&
                 !starts_with_letter(text, at + size))
            put_character(out, FINAL_SIGMA);
        else
            put_lower(out, character);
        before = character;
    }
    return true;
}
