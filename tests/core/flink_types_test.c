/* Flink's types, against what its own serializers wrote and said. See fixtures/flink-types. */
#include "java/literal.h"
#include "state/flink_types/compatibility.h"
#include "state/flink_types/key.h"
#include "state/flink_types/value.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <jansson.h>
#include <stdlib.h>

enum {
    MAX_PARALLELISM = 32768
};

/* One line of a fixture, with the type that came before it. */
struct sample {
    struct type_context context;
    struct bytes snapshot;
    struct type type;
    struct bytes bytes;
    const char *columns[2];
};

static struct bytes from_hex(const char *hex)
{
    struct builder bytes = {.start = NULL};
    cr_assert(parse_typed_hex(bytes_of(hex), &bytes) && builder_grow(&bytes, 1));
    until_test_ends(bytes.start);
    return built(&bytes);
}

static const char *finished(struct builder *builder)
{
    const char *copy = text("%s", builder_string(builder));
    builder_free(builder);
    return copy;
}

static struct type type_of(struct bytes snapshot, const struct type_context *context)
{
    struct cursor in = cursor_over(snapshot);
    struct type type;
    cr_assert(type_parse(&in, context, &type) && cursor_is_done(&in), "%s", type.name);
    return type;
}

static void check_file(const char *version, const char *sought,
                       void (*check)(const struct sample *))
{
    struct arena arena = {.has_failed = false};
    struct sample sample = {.context = {&arena, version[0] == '2'}};
    char *rest =
        until_test_ends(strdup(read_file(text(FIXTURES_DIR "/flink-types/%s.tsv", version))));
    int count = 0;
    for (char *line; (line = strsep(&rest, "\n")) && line[0];) {
        const char *kind = strsep(&line, "\t");
        sample.bytes = from_hex(strsep(&line, "\t"));
        sample.columns[0] = strsep(&line, "\t");
        sample.columns[1] = strsep(&line, "\t");
        if (strcmp(kind, "type") == 0) {
            sample.snapshot = sample.bytes;
            sample.type = type_of(sample.snapshot, &sample.context);
        } else if (strcmp(kind, sought) == 0) {
            check(&sample);
            count++;
        }
    }
    cr_assert(count > 0);
    arena_free(&arena);
}

static void check_each(const char *kind, void (*check)(const struct sample *))
{
    check_file("2.2", kind, check);
    check_file("1.20", kind, check);
}

static void check_value(const struct sample *sample)
{
    const char *expected = sample->columns[0];
    struct builder json = {.start = NULL};
    struct cursor in = cursor_over(sample->bytes);
    enum value_outcome outcome = value_take(&sample->type, &in, &json, NULL);
    const char *actual = finished(&json);
    cr_expect(strcmp(actual, expected) == 0 && cursor_is_done(&in), "%s is not %s in %s, Flink %d",
              actual, expected, sample->type.name, 1 + sample->context.is_flink_2);
    cr_expect(outcome == (strstr(expected, "@hex") ? VALUE_PARTLY_DECODED : VALUE_DECODED));
    in = cursor_over(sample->bytes);
    cr_expect(value_skip(&sample->type, &in) && cursor_is_done(&in), "%s", expected);
}

Test(flink_types, values_are_spelled_as_java_has_them)
{
    check_each("value", check_value);
}

static void check_whole(const struct sample *sample)
{
    struct builder json = {.start = NULL};
    struct cursor in = cursor_over(sample->bytes);
    assert_number(value_decode_all(&sample->type, sample->bytes, &json, NULL),
                  VALUE_PARTLY_DECODED);
    assert_text(finished(&json), sample->columns[0]);
    cr_assert(!value_skip(&sample->type, &in) && in.rest.size == sample->bytes.size);
}

Test(flink_types, an_unknown_field_does_not_hide_its_neighbours)
{
    check_each("whole", check_whole);
}

static void check_unknown(const struct sample *sample)
{
    struct builder json = {.start = NULL};
    assert_number(value_decode_all(&sample->type, sample->bytes, &json, NULL), VALUE_UNDECODED);
    assert_text(finished(&json), "");
}

Test(flink_types, what_cannot_be_known_is_not_guessed)
{
    check_each("unknown", check_unknown);
}

static void check_key(const struct sample *sample)
{
    struct encoded_key key = {.has_hash = false};
    const char *typed = sample->columns[0];
    cr_expect(key_encode(&sample->type, bytes_of(typed), &key) &&
                  bytes_equal(built(&key.bytes), sample->bytes),
              "%s in %s", typed, sample->type.name);
    cr_expect(key.has_hash || sample->type.kind != TYPE_ROW);
    cr_expect(!key.has_hash ||
                  key_group_of(key.hash, MAX_PARALLELISM) == strtoul(sample->columns[1], NULL, 10),
              "the group of %s in %s", typed, sample->type.name);
    builder_free(&key.bytes);
}

Test(flink_types, typed_keys_have_the_bytes_and_groups_that_flink_gives_them)
{
    check_each("key", check_key);
}

static void check_change(const struct sample *sample)
{
    static const char *const names[] = {"as-is", "migration", "unknown", "incompatible"};
    struct type new = type_of(sample->bytes, &sample->context);
    struct builder why = {.start = NULL};
    enum compatibility result = compatibility_under((struct restore_rules){.no_migration = NULL},
                                                    &sample->type, &new, &why);
    const char *phrase = finished(&why);
    assert_contains(phrase, sample->columns[1]);
    assert_text(names[result], sample->columns[0]);
    assert_number(phrase[0] == '\0', result == COMPATIBLE_AS_IS);
    assert_number(compatibility_under(KEY_RULES, &sample->type, &new, &why),
                  result == COMPATIBLE_AS_IS ? result : INCOMPATIBLE);
    builder_free(&why);
}

Test(flink_types, changes_are_judged_as_flink_judges_them)
{
    check_each("change", check_change);
}

/* An allocation of the exact size, so that ASan sees a read past it. The caller frees it. */
static uint8_t *with_a_byte_changed(struct bytes bytes)
{
    holds(bytes.size > 0);
    uint8_t *copy = malloc(bytes.size);
    memcpy(copy, bytes.start, bytes.size);
    copy[dice_between(0, bytes.size - 1)] ^= (uint8_t)dice_size(1, 255);
    return copy;
}

/* Whatever decodes is JSON, and skipping it ends at the same place. */
static void check_any_bytes(const struct type *type, struct bytes bytes)
{
    struct builder json = {.start = NULL};
    struct cursor decoded = cursor_over(bytes);
    struct cursor skipped = decoded;
    if (value_decode(type, &decoded, &json)) {
        json_error_t error;
        json_auto_t *value =
            json_loadb((const char *)json.start, json.size,
                       JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
        holds(value || strstr(error.text, "Unicode") || strstr(error.text, "NUL"));
        holds(value_skip(type, &skipped) && skipped.rest.size == decoded.rest.size);
    } else {
        holds(json.size == 0 && decoded.rest.size == bytes.size);
    }
    builder_free(&json);
}

static void damage_value(const struct sample *sample)
{
    for (int round = 0; round < 100; round++) {
        uint8_t *copy = with_a_byte_changed(sample->bytes);
        check_any_bytes(&sample->type, (struct bytes){copy, sample->bytes.size});
        free(copy);
    }
    struct cursor cut =
        cursor_over((struct bytes){sample->bytes.start, dice_between(0, sample->bytes.size - 1)});
    holds(!value_skip(&sample->type, &cut));
}

Test(flink_types, a_damaged_value_is_refused_or_json)
{
    check_each("value", damage_value);
}

static void damage_snapshot(const struct sample *sample)
{
    for (int round = 0; round < 20; round++) {
        struct arena arena = {.has_failed = false};
        struct builder why = {.start = NULL};
        uint8_t *copy = with_a_byte_changed(sample->snapshot);
        struct cursor in = cursor_over((struct bytes){copy, sample->snapshot.size});
        struct type type;
        type_parse(&in, &(struct type_context){&arena, sample->context.is_flink_2}, &type);
        free(copy);
        check_any_bytes(&type, sample->bytes);
        enum compatibility result = compatibility_under(
            (struct restore_rules){.no_migration = NULL}, &sample->type, &type, &why);
        holds((result == COMPATIBLE_AS_IS) == (why.size == 0));
        builder_free(&why);
        arena_free(&arena);
    }
}

Test(flink_types, a_damaged_snapshot_still_gives_a_usable_type)
{
    check_each("value", damage_snapshot);
}
