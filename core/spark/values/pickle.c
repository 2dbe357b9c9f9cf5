#include "spark/values/pickle.h"

#include "base/error.h"
#include "spark/values/pickle_opcodes.h"
#include "spark/values/pickle_writer.h"

#include <errno.h>
#include <sys/param.h>

enum {
    /* A shared value is spelled wherever it is used, so JSON can outgrow a pickle by this much. */
    JSON_PER_BYTE = 64,
    MORE_PER_LINE = 64 << 20,
    MORE_PER_PICKLE = 1 << 30,

    CONVINCING_OPCODES = 12, /* Fewer than one byte in five is an opcode. */
    SMALLEST_PICKLE = 4
};

/* ---- Telling pickles from other bytes ---- */

bool pickle_starts(struct bytes head, uint64_t size)
{
    struct cursor in = cursor_over(head);
    if (size < SMALLEST_PICKLE || take_u8(&in) != PICKLE_PROTO || !pickle_is_protocol(take_u8(&in)))
        return false;
    for (int i = 0; i < CONVINCING_OPCODES; i++) {
        uint64_t left = size - (head.size - in.rest.size);
        if (in.rest.size == 0)
            return left > 0;
        struct pickle_instruction next = pickle_take_instruction(&in);
        struct pickle_shape shape = pickle_shapes[next.opcode];
        if (!shape.is_known || (shape.is_sized && next.number >= left))
            return false;
        if (in.has_failed)
            return head.size < size;
        if (next.opcode == PICKLE_FRAME)
            return next.number <= UINT32_MAX;
        if (next.opcode == PICKLE_STOP)
            return i > 0 && left == 1;
    }
    return true;
}

static bool mentions(struct bytes pickle, const char *text)
{
    return pickle.size > 0 && memmem(pickle.start, pickle.size, text, strlen(text));
}

/* A large UDF is broadcast as the bytes of a pickled pair: any callable, and its result's type. */
static bool is_pickled_udf(struct bytes pickle)
{
    static const uint8_t end[] = {PICKLE_TUPLE2, PICKLE_MEMOIZE, PICKLE_STOP};
    struct cursor in = cursor_over(pickle);
    struct pickle_instruction next;
    do
        next = pickle_take_instruction(&in);
    while (next.opcode == PICKLE_PROTO || next.opcode == PICKLE_FRAME);
    struct bytes inner = next.bytes;
    return inner.start && pickle_starts(inner, inner.size) &&
           memcmp(inner.start + inner.size - sizeof end, end, sizeof end) == 0 &&
           mentions(inner, "pyspark.sql.types");
}

/* A task is a pickle within a pickle's bytes. A search finds it at any depth, even if damaged. */
bool pickle_holds_function(struct bytes pickle)
{
    return (mentions(pickle, "cloudpickle") &&
            (mentions(pickle, "_make_function") || mentions(pickle, "CodeType"))) ||
           (mentions(pickle, "dill._dill") && mentions(pickle, "_create_function")) ||
           is_pickled_udf(pickle);
}

/* ---- Spelling ---- */

static void put_lines(struct pickle_writer *writer, struct py_items items, size_t pickle_size)
{
    size_t last_end = writer->out->size + (pickle_size * JSON_PER_BYTE) + MORE_PER_PICKLE;
    for (size_t i = 0; i < items.count && pickle_may_go_on(writer); i++) {
        size_t end =
            MIN(writer->out->size + (pickle_size * JSON_PER_BYTE) + MORE_PER_LINE, last_end);
        writer->end = end;
        py_put(writer, items.at[i]);
        put_byte(writer->out, '\n');
        last_end -= MIN(end - writer->end, last_end);
    }
}

/* A batch is a slice of what was parallelized, so it can also be a NumPy array. */
static void put_root(struct pickle_writer *writer, bool is_batch, size_t pickle_size)
{
    const struct py_value *root = &writer->tree->root;
    writer->end = writer->out->size + (pickle_size * JSON_PER_BYTE) + MORE_PER_LINE;
    if (is_batch && py_is_sequence(*root))
        put_lines(writer, py_items_of(*root), pickle_size);
    else if (!is_batch || root->kind != PY_CALL || !py_put_packed_lines(writer, root->call))
        put_lines(writer, (struct py_items){root, 1}, pickle_size);
}

static int explain(const struct pickle_writer *writer, struct bytes pickle)
{
    size_t offset = (uintptr_t)writer->bad_text - (uintptr_t)pickle.start;
    switch (writer->trouble) {
    case PICKLE_TOO_DEEP:
        return error_explain(-EBADMSG, "a pickle's values nest more than %d deep",
                             PICKLE_MAX_DEPTH);
    case PICKLE_TOO_LONG:
        return error_explain(-EBADMSG,
                             "a pickle of %zu bytes repeats its values too often to spell them",
                             pickle.size);
    case PICKLE_NOT_UTF8:
        /* Text that a call has made lies outside the pickle. */
        return offset < pickle.size
                   ? error_explain(-EBADMSG, "the text at offset %zu of a pickle is malformed",
                                   offset)
                   : error_explain(-EBADMSG, "a pickle holds malformed text");
    default:
        return 0;
    }
}

static int put_pickle(struct builder *out, struct bytes pickle, bool is_batch)
{
    struct pickle_tree tree;
    size_t start = out->size;
    int error = pickle_load(&tree, pickle, out->limit, NULL);
    if (!error) {
        struct pickle_writer writer = {
            .out = out, .tree = &tree, .put_call = py_put_call, .put_stored = py_put_stored};
        put_root(&writer, is_batch, pickle.size);
        error = explain(&writer, pickle);
    }
    arena_free(&tree.arena);
    out->has_failed |= error == -ENOMEM;
    if (error)
        out->size = start;
    return error == -ENOMEM ? 0 : error;
}

int pickle_put_items(struct builder *out, struct bytes pickle)
{
    return put_pickle(out, pickle, true);
}

int pickle_put_value(struct builder *out, struct bytes pickle)
{
    return put_pickle(out, pickle, false);
}

bool pickle_put_nested(struct builder *out, struct bytes pickle)
{
    struct error_catch cause = {.visit = NULL};
    error_catch(&cause);
    int error = pickle_put_value(out, pickle);
    error_release(&cause);
    if (!error && !out->has_failed)
        out->size -= strlen("\n");
    return !error;
}

/* ---- The pairs of a shuffle ---- */

static bool is_pair(struct py_value value)
{
    return value.kind == PY_TUPLE && value.size == 2;
}

static int common_tag(struct py_items items)
{
    int64_t tag = PAIR_NO_TAG;
    for (const struct py_value *item = items.at; item < items.at + items.count; item++) {
        if (!is_pair(*item) || item->items[0].kind != PY_INT ||
            (item > items.at && item->items[0].number != tag))
            return PAIR_NO_TAG;
        tag = item->items[0].number;
    }
    return tag >= 0 && tag <= INT8_MAX ? (int)tag : PAIR_NO_TAG;
}

/* The last pair takes the bytes that close the list, so that the sizes add up to the pickle's. */
static int visit_pairs(struct pickle_writer *writer, struct bytes pickle, struct bytes pair_ends,
                       struct pair_visitor *visitor)
{
    struct py_items pairs = py_items_of(writer->tree->root);
    if (writer->tree->root.kind != PY_LIST || pair_ends.size < pairs.count * sizeof(uint32_t))
        return error_explain(-EBADMSG, "a pickle is no list of keys and values");
    const uint32_t *ends = (const void *)pair_ends.start;
    writer->end = (pickle.size * JSON_PER_BYTE) + MORE_PER_PICKLE;
    for (size_t i = 0, start = 0, end; i < pairs.count; i++, start = end) {
        end = i + 1 < pairs.count ? ends[i] : pickle.size;
        if (!is_pair(pairs.at[i]) || end <= start)
            return error_explain(-EBADMSG, "a pickle is no list of keys and values");
        writer->out->size = 0;
        py_put(writer, pairs.at[i].items[0]);
        if (!pickle_may_go_on(writer))
            return writer->out->has_failed ? -ENOMEM : explain(writer, pickle);
        pickle_charge(writer, writer->out->size);
        struct py_value value = pairs.at[i].items[1];
        struct py_items listed =
            value.kind == PY_LIST ? py_items_of(value) : (struct py_items){pairs.at, 0};
        visitor->visit(visitor->context, &(struct pair){built(writer->out), end - start,
                                                        listed.count, common_tag(listed)});
    }
    return 0;
}

int pickle_visit_pairs(struct bytes pickle, struct pair_visitor *visitor)
{
    struct pickle_tree tree;
    struct builder ends = {.start = NULL};
    struct pickle_writer writer = {
        .out = &visitor->keys, .tree = &tree, .put_call = py_put_call, .put_stored = py_put_stored};
    int error = pickle_load(&tree, pickle, visitor->keys.limit, &ends);
    if (!error)
        error = visit_pairs(&writer, pickle, built(&ends), visitor);
    arena_free(&tree.arena);
    builder_free(&ends);
    return error;
}
