/*
 * Avro in Flink's state. Flink's distribution has no AvroSerializer, so these bytes are not Flink's
 * own: they follow the sources of its AvroSerializerSnapshot and DataOutputEncoder.
 */
#include "state/flink_types/compatibility.h"
#include "state/flink_types/value.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"
#include "tests/support/text.h"

#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define I32(low) "\0\0\0" low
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

static void put_flink_string(struct builder *out, const char *ascii)
{
    size_t length = strlen(ascii) + 1;
    for (; length >= 0x80; length >>= 7)
        put_byte(out, (unsigned)length | 0x80);
    put_byte(out, (unsigned)length);
    put_string(out, ascii);
}

static struct type type_of(const char *schema)
{
    static const char name[] = "org.apache.flink.formats.avro.typeutils.AvroSerializerSnapshot";
    struct builder bytes = {.start = NULL};
    struct type type;
    put_big_endian(&bytes, strlen(name), 2);
    put_string(&bytes, name);
    put_big_endian(&bytes, 3, 4);
    put_flink_string(&bytes, "org.apache.avro.generic.GenericRecord");
    put_flink_string(&bytes, with_quotes(schema));
    struct cursor in = cursor_over(built(&bytes));
    cr_assert(type_parse(&in, &(struct type_context){&arena, true}, &type) && cursor_is_done(&in));
    builder_free(&bytes);
    return type;
}

static const char *json_of(const struct type *type, const void *bytes, size_t size)
{
    struct builder json = {.start = NULL};
    value_decode_all(type, (struct bytes){bytes, size}, &json, NULL);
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
    assert_decodes(RECORD("R", FIELD("a", "'long'") "," FIELD("b", "'string'")),
                   I32("\0") I32("\x1b") I32("\3") "foo", "{'a':27,'b':'foo'}");
    assert_decodes("{'type':'array','items':'int'}", "\1" I32("\3") "\1\xff\xff\xff\xff\0",
                   "[3,-1]");
    assert_decodes("{'type':'map','values':['null','boolean']}",
                   "\2" I32("\1") "x" I32("\0") I32("\1") "y" I32("\1") "\1\0",
                   "{'x':null,'y':true}");
    assert_decodes("'float'", "\x3f\0\0\0", "0.5");
    assert_decodes("'double'", "\x3f\xe0\0\0\0\0\0\0", "0.5");
    assert_decodes(ENUM("'A','B'") "}", I32("\1"), "'B'");
    assert_decodes("{'type':'fixed','name':'F','size':2}", "\1\xff", "'01ff'");
    assert_decodes("{'type':'bytes','logicalType':'decimal','precision':4,'scale':2}",
                   I32("\1") "\xfb", "'-0.05'");
    assert_decodes(RECORD("L", FIELD("next", "['null','L']")), I32("\1") I32("\0"),
                   "{'next':{'next':null}}");
}

Test(flink_avro, what_has_no_end_or_no_schema_is_refused)
{
    assert_decodes(RECORD("L", FIELD("next", "'L'")), "\0", "");
    assert_decodes("{'type':'array','items':'null'}", "\xff\xff\xff\x7f\0", "");
    assert_decodes("'string'", "\x7f\xff\xff\xff", "");
    assert_number(type_of("{'type':'nothing'}").kind, TYPE_UNKNOWN);
}

Test(flink_avro, a_record_is_read_back_and_no_part_of_it_is)
{
    struct type type =
        type_of(RECORD("R", FIELD("n", "['null','long']") "," FIELD("s", "'string'")));
    for (int round = 0; round < 1000; round++) {
        struct builder bytes = {.start = NULL};
        long long number = (long long)dice_size(0, INT64_MAX) * (round % 2 ? -1 : 1);
        const char *word = text("%zu", dice_size(0, SIZE_MAX / 2));
        put_big_endian(&bytes, 1, 4);
        put_big_endian(&bytes, (uint64_t)number, 8);
        put_big_endian(&bytes, strlen(word), 4);
        put_string(&bytes, word);
        holds(strcmp(json_of(&type, bytes.start, bytes.size),
                     text("{\"n\":%lld,\"s\":\"%s\"}", number, word)) == 0);
        holds(json_of(&type, bytes.start, dice_between(0, bytes.size - 1))[0] == '\0');
        builder_free(&bytes);
    }
}

static void assert_change(const char *old, const char *new, enum compatibility expected,
                          const char *phrase)
{
    struct type types[] = {type_of(old), type_of(new)};
    struct builder why = {.start = NULL};
    cr_assert(compatibility_under((struct restore_rules){.no_migration = NULL}, &types[0],
                                  &types[1], &why) == expected,
              "%s", new);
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
