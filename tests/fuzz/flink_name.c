/*
 * The input is a key's or a state's text. Its file name is legal, and leads back to it or is
 * tagged.
 */
#include "base/file_name.h"
#include "state/flink_types/key.h"
#include "state/flink_types/value.h"
#include "tests/fuzz/fuzz.h"

static void check_name(struct bytes text)
{
    struct file_name name = file_name_of(text, 7);
    struct builder back = {.start = NULL};
    uint32_t number = 7;
    require(name.text[0] && !strchr(name.text, '/') && strcmp(name.text, ".") != 0 &&
            strcmp(name.text, "..") != 0);
    file_name_text(name.text, &back);
    require(file_name_number(name.text, &number) ? text.size > NAME_MAX / 3
                                                 : bytes_equal(built(&back), text));
    require(number == 7);
    builder_free(&back);
}

static void check_key(const struct type *type, struct bytes text)
{
    struct encoded_key key = {.has_hash = false};
    struct builder json = {.start = NULL};
    if (key_encode(type, text, &key)) {
        struct cursor in = cursor_over(built(&key.bytes));
        require(value_decode(type, &in, &json) && cursor_is_done(&in));
    }
    builder_free(&key.bytes);
    builder_free(&json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {data, size};
    struct type fields[] = {{.kind = TYPE_INTEGER, .width = 2}, {.kind = TYPE_STRING}};
    struct type columns[] = {{.kind = TYPE_DOUBLE, .width = 8}, {.kind = TYPE_SQL_STRING}};
    check_name(text);
    check_key(&fields[1], text);
    check_key(&(struct type){.kind = TYPE_TUPLE, .table = {2, fields, NULL}}, text);
    check_key(&(struct type){.kind = TYPE_ROW, .table = {2, columns, NULL}}, text);
    return 0;
}
