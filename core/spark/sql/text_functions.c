/* Functions of strings. Positions count characters, from 1. */
#include "spark/sql/function.h"
#include "spark/sql/letter_case.h"

#include <isa-l/crc.h>
#include <sys/param.h>

enum {
    LEFT = 1,
    RIGHT = 2
};

static bool continues_character(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

static int64_t count_characters(struct bytes text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !continues_character(text.start[i]);
    return count;
}

/* The offset that is `count` characters after `at`, or the text's size. */
static size_t skip_characters(struct bytes text, size_t at, int64_t count)
{
    for (; count > 0 && at < text.size; count--)
        for (at++; at < text.size && continues_character(text.start[at]);)
            at++;
    return at;
}

/* Where the part first stands from `at` on, or SIZE_MAX. */
static size_t find(struct bytes text, size_t at, struct bytes part)
{
    const uint8_t *found =
        at <= text.size ? memmem(text.start + at, text.size - at, part.start, part.size) : NULL;
    return found ? (size_t)(found - text.start) : SIZE_MAX;
}

static bool stands_at(struct bytes text, size_t at, struct bytes part)
{
    return part.size <= text.size - at && memcmp(text.start + at, part.start, part.size) == 0;
}

static bool length(const struct call *call)
{
    return give_integer(call, count_characters(text_at(call, 0)));
}

static bool change_case(const struct call *call)
{
    size_t start = call->room->size;
    return put_in_case(call->room, text_at(call, 0), call->node->variant) &&
           give_built(call, start);
}

static bool trim(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    struct bytes set = text_at(call, 1);
    size_t start = 0;
    size_t end = text.size;
    while (call->node->variant & LEFT && start < end &&
           memchr(set.start, text.start[start], set.size))
        start++;
    while (call->node->variant & RIGHT && start < end &&
           memchr(set.start, text.start[end - 1], set.size))
        end--;
    return give_part(call, text, start, end);
}

/* The set is compared byte by byte. */
static bool prepare_trim(struct sql_program *node, struct arena *arena)
{
    (void)arena;
    struct bytes set = node->arguments[1].constant.bytes;
    return count_characters(set) == (int64_t)set.size;
}

static bool substring(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    int64_t position = integer_at(call, 1);
    int64_t first = position < 0 ? count_characters(text) + position : MAX(position - 1, 0);
    size_t start = skip_characters(text, 0, first);
    return give_part(call, text, start,
                     skip_characters(text, start, integer_at(call, 2) + MIN(first, 0)));
}

static bool substring_index(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    struct bytes mark = text_at(call, 1);
    int64_t count = integer_at(call, 2);
    if (count == 0 || mark.size == 0)
        return give_part(call, text, 0, 0);
    for (size_t at = 0; count > 0 && (at = find(text, at, mark)) != SIZE_MAX; at++)
        if (--count == 0)
            return give_part(call, text, 0, at);
    for (size_t at = text.size; count < 0 && at-- > 0;)
        if (stands_at(text, at, mark) && ++count == 0)
            return give_part(call, text, at + mark.size, text.size);
    return give_value(call, 0);
}

/* The pieces between marks count from 0, or from -1 at the end. Returns false if there is none. */
static bool give_piece(const struct call *call, int64_t index)
{
    struct bytes text = text_at(call, 0);
    struct bytes mark = text_at(call, 1);
    if (index < 0)
        for (size_t at = 0; at != SIZE_MAX; index++)
            if ((at = find(text, at, mark)) != SIZE_MAX)
                at += mark.size;
    for (size_t start = 0; index >= 0; index--) {
        size_t end = find(text, start, mark);
        if (index == 0)
            return give_part(call, text, start, MIN(end, text.size));
        if (end == SIZE_MAX)
            break;
        start = end + mark.size;
    }
    return false;
}

/* The variant is the number of the first piece. */
static bool split(const struct call *call)
{
    int64_t index = integer_at(call, 3);
    if (index >= 0 ? give_piece(call, index - call->node->variant)
                   : call->node->variant && give_piece(call, index))
        return true;
    return give_null(call);
}

/* Only a pattern that is plain text, or one escaped sign, and no limit on the pieces. */
static bool prepare_split(struct sql_program *node, struct arena *arena)
{
    (void)arena;
    struct bytes *mark = &node->arguments[1].constant.bytes;
    if (mark->size == 0 || (int64_t)node->arguments[2].constant.word >= 0)
        return false;
    static const char signs[] = "\\.[]{}()*+?^$|";
    if (mark->size == 2 && mark->start[0] == '\\' && strchr(signs, mark->start[1])) {
        *mark = (struct bytes){mark->start + 1, 1};
        return true;
    }
    for (size_t i = 0; i < mark->size; i++)
        if (strchr(signs, mark->start[i]))
            return false;
    return true;
}

static bool split_part(const struct call *call)
{
    int64_t index = integer_at(call, 2);
    return text_at(call, 1).size > 0 &&
           (give_piece(call, index - (index > 0)) || give_part(call, text_at(call, 0), 0, 0));
}

static void put_text(const struct call *call, size_t index)
{
    put_bytes(call->room, text_at(call, index).start, text_at(call, index).size);
}

static bool concat(const struct call *call)
{
    size_t start = call->room->size;
    for (size_t i = 0; i < call->node->count; i++)
        put_text(call, i);
    return give_built(call, start);
}

static bool concat_ws(const struct call *call)
{
    size_t start = call->room->size;
    if (call->arguments[0].is_null)
        return give_null(call);
    for (size_t i = 1, count = 0; i < call->node->count; i++) {
        if (call->arguments[i].is_null)
            continue;
        if (count++ > 0)
            put_text(call, 0);
        put_text(call, i);
    }
    return give_built(call, start);
}

/* Two literals in a row may as well be one that has a comma. */
static bool has_clear_literals(struct sql_program *node, struct arena *arena)
{
    (void)arena;
    for (size_t i = 1; i < node->count; i++)
        if (node->arguments[i - 1].kind == NODE_CONSTANT &&
            node->arguments[i].kind == NODE_CONSTANT)
            return false;
    return true;
}

static bool replace(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    struct bytes old = text_at(call, 1);
    size_t start = call->room->size;
    size_t done = 0;
    for (size_t at; old.size > 0 && (at = find(text, done, old)) != SIZE_MAX;
         done = at + old.size) {
        put_bytes(call->room, text.start + done, at - done);
        put_text(call, 2);
    }
    put_bytes(call->room, text.start + done, text.size - done);
    return give_built(call, start);
}

static bool pad(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    struct bytes filler = text_at(call, 2);
    int64_t missing = integer_at(call, 1) - count_characters(text);
    int64_t step = count_characters(filler);
    if (missing <= 0 || step == 0)
        return give_part(call, text, 0, skip_characters(text, 0, integer_at(call, 1)));
    size_t start = call->room->size;
    if (call->node->variant == RIGHT)
        put_text(call, 0);
    for (; missing > 0 && !call->room->has_failed; missing -= step)
        put_bytes(call->room, filler.start, skip_characters(filler, 0, missing));
    if (call->node->variant == LEFT)
        put_text(call, 0);
    return give_built(call, start);
}

static bool reverse(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    size_t start = call->room->size;
    for (size_t end = text.size, at = end; at-- > 0;)
        if (!continues_character(text.start[at])) {
            put_bytes(call->room, text.start + at, end - at);
            end = at;
        }
    return give_built(call, start);
}

static bool position(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    size_t at = find(text, 0, text_at(call, 1));
    return give_integer(call,
                        at == SIZE_MAX ? 0 : count_characters((struct bytes){text.start, at}) + 1);
}

/* The variant is the end at which the part must stand, if any. */
static bool contains(const struct call *call)
{
    struct bytes text = text_at(call, 0);
    struct bytes part = text_at(call, 1);
    if (part.size > text.size || !call->node->variant)
        return give_integer(call, find(text, 0, part) != SIZE_MAX);
    return give_integer(
        call, stands_at(text, call->node->variant == LEFT ? 0 : text.size - part.size, part));
}

static bool checksum(const struct call *call)
{
    return give_integer(call, crc32_gzip_refl(0, text_at(call, 0).start, text_at(call, 0).size));
}

const struct function text_functions[] = {
    {"length", "s", 'i', .apply = length},
    {"char_length", "s", 'i', .apply = length},
    {"lower", "s", 's', change_case, .variant = LOWER_CASE},
    {"lcase", "s", 's', change_case, .variant = LOWER_CASE},
    {"upper", "s", 's', change_case, .variant = UPPER_CASE},
    {"ucase", "s", 's', change_case, .variant = UPPER_CASE},
    {"initcap", "s", 's', change_case, .variant = TITLE_CASE},
    {"trim", "so", 's', trim, LEFT | RIGHT, .prepare = prepare_trim},
    {"ltrim", "so", 's', trim, LEFT, .prepare = prepare_trim},
    {"rtrim", "so", 's', trim, RIGHT, .prepare = prepare_trim},
    {"substring", "sii", 's', .apply = substring},
    {"substr", "sii", 's', .apply = substring},
    {"substring_index", "ssi", 's', .apply = substring_index},
    {"split[]", "ssii", 's', split, 0, .prepare = prepare_split},
    {"split element_at", "ssii.", 's', split, 1, .prepare = prepare_split},
    {"split_part", "ssi.", 's', .apply = split_part},
    {"concat", "s*", 's', concat, .prepare = has_clear_literals},
    {"concat_ws", "ss*", 's', concat_ws, .takes_nulls = true, .prepare = has_clear_literals},
    {"replace", "sss", 's', .apply = replace},
    {"lpad", "sis", 's', pad, .variant = LEFT},
    {"rpad", "sis", 's', pad, .variant = RIGHT},
    {"reverse", "s", 's', .apply = reverse},
    {"instr", "ss", 'i', .apply = position},
    {"Contains", "ss", 'b', .apply = contains},
    {"StartsWith", "ss", 'b', contains, .variant = LEFT},
    {"EndsWith", "ss", 'b', contains, .variant = RIGHT},
    {"crc32", "y", 'l', .apply = checksum},
    {.name = NULL},
};
