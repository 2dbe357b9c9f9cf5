#include "base/map_names.h"

#include "base/builder.h"
#include "base/json.h"
#include "base/utf8.h"

#include <jansson.h>
#include <stdlib.h>

/* A name in the output, without its quotes. */
struct span {
    size_t start;
    size_t end;
    uint64_t hash; /* of its spelling */
};

/* jq reads every lone surrogate as one character. Our JSON has no other escape that starts so. */
static void put_spelling(const struct builder *out, struct span span, struct builder *spelling)
{
    for (size_t at = span.start; at < span.end;) {
        struct bytes rest = {out->start + at, span.end - at};
        size_t size = rest.start[0] == '\\' ? 2 : 1;
        if (bytes_start_with(rest, bytes_of("\\ud"))) {
            put_character(spelling, UTF8_REPLACEMENT);
            size = strlen("\\ud800");
        } else {
            put_bytes(spelling, rest.start, size);
        }
        at += size;
    }
}

/* Only plain ASCII counts, so that names which jq reads alike have one hash. */
static uint64_t hash_of(struct bytes name)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < name.size; at++) {
        if (name.start[at] == '\\')
            at += name.start[at + 1] == 'u' ? strlen("u0000") : 1;
        else if (name.start[at] < 0x80)
            hash = (hash * 131) + name.start[at];
    }
    return hash;
}

void map_names_add(struct map_names *names, struct builder *out, size_t start)
{
    json_quote_since(out, start);
    if (out->has_failed)
        return;
    struct span span = {.start = start + 1, .end = out->size - 1};
    span.hash = hash_of((struct bytes){out->start + span.start, span.end - span.start});
    put_bytes(&names->spans, &span, sizeof span);
    put_byte(out, ':');
}

static int compare_hashes(const void *first, const void *second)
{
    return ORDER(((const struct span *)first)->hash, ((const struct span *)second)->hash);
}

static int compare_starts(const void *first, const void *second)
{
    return ORDER(((const struct span *)first)->start, ((const struct span *)second)->start);
}

/* Nearly every map is cleared by this alone. It reorders the spans. */
static bool may_have_repeats(struct span *spans, size_t count)
{
    qsort(spans, count, sizeof *spans, compare_hashes);
    for (size_t i = 1; i < count; i++)
        if (spans[i].hash == spans[i - 1].hash)
            return true;
    return false;
}

/* `numbers` maps each spelling to the last number that it was given, or zero until it is passed. */
static json_t *number_of(const json_t *numbers, struct builder *spelling)
{
    return json_object_get(numbers, builder_string(spelling));
}

static void put_suffix(const json_t *numbers, struct builder *spelling, struct builder *text)
{
    json_t *number = number_of(numbers, spelling);
    size_t size = spelling->size;
    json_integer_set(number, json_integer_value(number) + 1);
    for (bool is_repeat = json_integer_value(number) > 1; is_repeat && !spelling->has_failed;) {
        spelling->size = size;
        put_byte(spelling, '_');
        put_decimal(spelling, json_integer_value(number));
        is_repeat = number_of(numbers, spelling) != NULL;
        json_integer_set(number, json_integer_value(number) + is_repeat);
    }
    if (spelling->size > size)
        put_bytes(text, spelling->start + size, spelling->size - size);
}

static void number_repeats(const struct span *spans, size_t count, struct builder *out)
{
    json_auto_t *numbers = json_object();
    struct builder spelling = {.start = NULL};
    struct builder text = {.start = NULL};
    for (size_t i = 0; i < count; i++, spelling.size = 0) {
        put_spelling(out, spans[i], &spelling);
        text.has_failed |=
            json_object_set_new_nocheck(numbers, builder_string(&spelling), json_integer(0)) < 0;
    }
    for (size_t i = 0; i < count; i++, spelling.size = 0) {
        size_t next = i + 1 < count ? spans[i + 1].end : out->size;
        put_spelling(out, spans[i], &spelling);
        put_suffix(numbers, &spelling, &text);
        put_bytes(&text, out->start + spans[i].end, next - spans[i].end);
    }
    out->size = spans[0].end;
    put_bytes(out, text.start, text.size);
    out->has_failed |= text.has_failed || spelling.has_failed;
    builder_free(&spelling);
    builder_free(&text);
}

bool map_names_finish(struct map_names *names, struct builder *out)
{
    struct span *spans = (struct span *)(void *)names->spans.start;
    size_t count = names->spans.size / sizeof *spans;
    size_t size = out->size;
    out->has_failed |= names->spans.has_failed;
    if (count > 1 && !out->has_failed && may_have_repeats(spans, count)) {
        qsort(spans, count, sizeof *spans, compare_starts);
        number_repeats(spans, count, out);
    }
    builder_free(&names->spans);
    return out->size != size;
}
