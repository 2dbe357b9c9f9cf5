/*
 * The input is a serializer's snapshot, and then bytes that are taken as a value of that type and
 * as a typed key. If it starts with '{' or '[', it is an Avro schema up to a NUL instead. This
 * reaches the parsers of Java's streams, of Kryo and of SQL's rows too.
 */
#include "state/flink_types/avro.h"
#include "state/flink_types/compatibility.h"
#include "state/flink_types/key.h"
#include "state/flink_types/value.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

/* libavro leaks a part of some schemas that it refuses. */
const char *__lsan_default_suppressions(void); /* NOLINT(readability-identifier-naming) */
const char *__lsan_default_suppressions(void)
{
    return "leak:libavro\n";
}

static void check_value(const struct type *type, struct bytes bytes)
{
    struct builder json = {.start = NULL};
    struct cursor decoded = cursor_over(bytes);
    struct cursor skipped = decoded;
    if (value_decode(type, &decoded, &json))
        require(value_skip(type, &skipped) && skipped.rest.size == decoded.rest.size);
    else
        value_decode_all(type, bytes, &json, NULL);
    if (json.size > 0) {
        /* jansson refuses some JSON: a lone surrogate, and a NUL in an object's key. */
        json_error_t error;
        json_auto_t *value = json_loadb((const char *)json.start, json.size,
                                        JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
        require(value || strstr(error.text, "Unicode") || strstr(error.text, "NUL"));
    }
    builder_free(&json);
}

static void check_type(const struct type *type, struct bytes rest)
{
    struct builder text = {.start = NULL};
    struct encoded_key key = {.has_hash = false};
    type_describe(type, &text);
    compatibility_under((struct restore_rules){.no_migration = NULL}, type, type, &text);
    if (type->avro)
        avro_can_read(type->avro->root, type->avro->root, &text);
    check_value(type, rest);
    if (key_encode(type, rest, &key))
        check_value(type, built(&key.bytes));
    builder_free(&key.bytes);
    builder_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {.has_failed = false};
    struct cursor in = cursor_over((struct bytes){data, size});
    struct type type = {.name = "schema"};
    if (size > 0 && (data[0] == '{' || data[0] == '[')) {
        type.avro =
            avro_definition_parse(take_bytes(&in, strnlen((const char *)data, size)), &arena);
        type.kind = type.avro ? TYPE_AVRO : TYPE_UNKNOWN;
        take_u8(&in);
    } else {
        type_parse(&in, &(struct type_context){&arena, size % 2}, &type);
    }
    check_type(&type, in.rest);
    arena_free(&arena);
    return 0;
}
