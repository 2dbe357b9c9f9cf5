/*
 * Avro in Flink's state. Flink's own distribution has no AvroSerializer, so libavro writes the
 * values here, and the examples of Avro's specification stand in for the rest.
 */
#include "flink/serializers/compatibility.h"
#include "flink/serializers/value.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#include <avro.h>

#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define ENUM(symbols) "{'type':'enum','name':'E','symbols':[" symbols "]"

static struct arena arena;

static void free_arena(void)
{
    arena_free(&arena);
}

TestSuite(flink_avro, .fini = free_arena);

static const char *with_quotes(const char *json)
{
    char *copy = until_test_ends(strdup(json));
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static void put_wide(struct builder *out, const char *ascii)
{
    put_big_endian(out, strlen(ascii), 4);
    for (; *ascii; ascii++)
        put_big_endian(out, (uint8_t)*ascii, 2);
}

static struct type type_of(const char *schema)
{
    static const char name[] = "org.apache.flink.formats.avro.typeutils.AvroSerializerSnapshot";
    struct builder bytes = {.start = NULL};
    struct type type;
    put_big_endian(&bytes, strlen(name), 2);
    put_string(&bytes, name);
    put_big_endian(&bytes, 3, 4);
    put_wide(&bytes, "org.apache.avro.generic.GenericRecord");
    put_wide(&bytes, with_quotes(schema));
    struct cursor in = cursor_over(built(&bytes));
    cr_assert(type_parse(&in, &(struct type_context){&arena, true}, &type) && cursor_is_done(&in));
    builder_free(&bytes);
    return type;
}

static const char *json_of(const struct type *type, const void *bytes, size_t size)
{
    struct builder json = {.start = NULL};
    value_decode_all(type, (struct bytes){bytes, size}, &json);
    const char *copy = text("%s", builder_string(&json));
    builder_free(&json);
    return copy;
}

#define assert_decodes(schema, bytes, json)                                       \
    do {                                                                          \
        struct type type = type_of(schema);                                       \
        assert_text(json_of(&type, bytes, sizeof(bytes) - 1), with_quotes(json)); \
    } while (0)

Test(flink_avro, each_type_is_spelled_plainly)
{
    assert_decodes(RECORD("R", FIELD("a", "'long'") "," FIELD("b", "'string'")), "\x36\6foo",
                   "{'a':27,'b':'foo'}");
    assert_decodes("{'type':'array','items':'long'}", "\4\6\x36\1\2\1\0", "[3,27,-1]");
    assert_decodes("{'type':'map','values':['null','boolean']}", "\4\2x\0\2y\2\1\0",
                   "{'x':null,'y':true}");
    assert_decodes(ENUM("'A','B'") "}", "\2", "'B'");
    assert_decodes("{'type':'fixed','name':'F','size':2}", "\1\xff", "'01ff'");
    assert_decodes("{'type':'bytes','logicalType':'decimal','precision':4,'scale':2}", "\2\xfb",
                   "'-0.05'");
    assert_decodes(RECORD("L", FIELD("next", "['null','L']")), "\2\0", "{'next':{'next':null}}");
}

Test(flink_avro, what_has_no_end_or_no_schema_is_refused)
{
    assert_decodes(RECORD("L", FIELD("next", "'L'")), "\0", "");
    assert_decodes("{'type':'array','items':'null'}", "\xfe\xff\xff\xff\xff\x7f\0", "");
    assert_decodes("'string'", "\xfe\xff\xff\xff\x7f", "");
    assert_number(type_of("{'type':'nothing'}").kind, TYPE_UNKNOWN);
}

Test(flink_avro, what_libavro_writes_is_read_back)
{
    static const char schema_text[] = RECORD("R", FIELD("n", "'long'") "," FIELD("d", "'double'"));
    struct type type = type_of(schema_text);
    avro_schema_t schema;
    avro_value_t record;
    avro_value_t field;
    cr_assert(
        !avro_schema_from_json_length(with_quotes(schema_text), strlen(schema_text), &schema));
    avro_value_iface_t *class = avro_generic_class_from_schema(schema);
    cr_assert(!avro_generic_value_new(class, &record));
    for (int round = 0; round < 1000; round++) {
        char bytes[32];
        long long number = (long long)dice_size(0, INT64_MAX) * (round % 2 ? -1 : 1);
        avro_writer_t writer = avro_writer_memory(bytes, sizeof bytes);
        holds(!avro_value_get_by_index(&record, 0, &field, NULL) &&
              !avro_value_set_long(&field, number));
        holds(!avro_value_get_by_index(&record, 1, &field, NULL) &&
              !avro_value_set_double(&field, round + 0.5));
        holds(!avro_value_write(writer, &record));
        holds(strcmp(json_of(&type, bytes, (size_t)avro_writer_tell(writer)),
                     text("{\"n\":%lld,\"d\":%d.5}", number, round)) == 0);
        avro_writer_free(writer);
    }
    avro_value_decref(&record);
    avro_value_iface_decref(class);
    avro_schema_decref(schema);
}

static void assert_change(const char *old, const char *new, enum compatibility expected,
                          const char *phrase)
{
    struct type types[] = {type_of(old), type_of(new)};
    struct builder why = {.start = NULL};
    cr_assert(type_compatibility(&types[0], &types[1], &why) == expected, "%s", new);
    assert_text(builder_string(&why), with_quotes(phrase));
    builder_free(&why);
}

Test(flink_avro, schemas_are_resolved_by_the_rules_of_avro)
{
    static const char old[] = RECORD("R", FIELD("a", "'int'"));
    static const char *const readable[] = {
        RECORD("R", FIELD("a", "'double'")),
        RECORD("R", FIELD("a", "['null','long']")),
        RECORD("R", FIELD("b", "'string','default':''")),
        RECORD("R", FIELD("b", "'int','aliases':['a']")),
        RECORD("S','aliases':['R'],'namespace':'x", FIELD("a", "'int'")),
    };
    for (size_t i = 0; i < sizeof readable / sizeof *readable; i++)
        assert_change(old, readable[i], COMPATIBLE_AFTER_MIGRATION, "the Avro schema changed");
    assert_change(old, RECORD("R", FIELD("a", " 'int','doc':'new'")), COMPATIBLE_AS_IS, "");
    assert_change(old, RECORD("R", FIELD("b", "'int'")), INCOMPATIBLE,
                  "Avro field 'b' is new and has no default");
    assert_change(old, RECORD("R", FIELD("a", "'string'")), INCOMPATIBLE,
                  "Avro type int cannot be read as string in 'a'");
    assert_change(old, RECORD("S", FIELD("a", "'int'")), INCOMPATIBLE,
                  "Avro type R cannot be read as S");
    assert_change(ENUM("'A','B'") "}", ENUM("'A'") "}", INCOMPATIBLE,
                  "Avro symbol 'B' was removed");
    assert_change(ENUM("'A','B'") "}", ENUM("'A'") ",'default':'A'}", COMPATIBLE_AFTER_MIGRATION,
                  "the Avro schema changed");
    assert_change(RECORD("L", FIELD("next", "['null','L']")),
                  RECORD("L", FIELD("next", "['null','L','int']")), COMPATIBLE_AFTER_MIGRATION,
                  "the Avro schema changed");
}
