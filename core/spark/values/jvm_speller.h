/* What the files behind jvm_json.h share. */
#pragma once

#include "base/map_names.h"
#include "java/graph_reader.h"

enum {
    KEPT_SCHEMAS = 32
};

/* The names of a Row's fields, as jvm_add_key() spells them. */
struct kept_schema {
    java_ref schema;
    size_t count;
    size_t keys;
};

struct speller {
    const uint8_t *graph;
    struct builder *out;
    const char *flaw;
    uint64_t budget; /* for the size of `out` and `steps` together */
    uint64_t steps;
    struct builder plans, members, keys; /* see struct plan */
    struct builder items;                /* a stack of the slots of the collections being spelled */
    struct kept_schema schemas[KEPT_SCHEMAS];
    size_t schema_count;
    unsigned depth;
    java_ref highest;              /* on the path */
    java_ref path[JAVA_MAX_DEPTH]; /* the objects that are being spelled, from the outermost */
};

struct known_object {
    java_ref ref;
    java_ref class; /* its own or one above it, which has the known name */
    const struct known_class *known;
};

/* Both return false if the object is not laid out as expected, and it is then shown by its fields.
 */
typedef bool object_speller(struct speller *speller, struct known_object object);

struct known_class {
    const char *name; /* a * at its end stands for any text */
    object_speller *put;
    object_speller *gather; /* for a collection: pushes its elements, or keys and values in turn */
    const char *field, *second_field;
    uint8_t before, after; /* how many of its extra objects are no elements */
};

/* Each file has a table. These return NULL for a class that is not in theirs. */
const struct known_class *jvm_find_scalar(struct bytes name);
const struct known_class *jvm_find_collection(struct bytes name);
const struct known_class *jvm_find_in(const struct known_class *table, size_t count,
                                      struct bytes name);

void jvm_put(struct speller *speller, java_ref node);
void jvm_put_value(struct speller *speller, struct java_value value);
void jvm_put_text(struct speller *speller, struct bytes modified_utf8);
void jvm_put_list(struct speller *speller, struct java_slots items);

/* Appends to `keys` a comma, the name and a colon, and a newline that parts it from the next. */
void jvm_add_key(struct speller *speller, struct map_names *names, struct bytes name);

/* Numbers the repeats among those, and frees `names`. False if spelling has failed. */
bool jvm_finish_keys(struct speller *speller, struct map_names *names);

static inline size_t jvm_key_size(const struct speller *speller, size_t key)
{
    const uint8_t *start = speller->keys.start + key;
    return (size_t)((const uint8_t *)rawmemchr(start, '\n') - start);
}

/* Bytes too are spelled as numbers here. False if it is no array. */
bool jvm_put_elements(struct speller *speller, java_ref array);

/* Counts a step of work. False once spelling has failed, or the budget is spent. */
static inline bool jvm_step(struct speller *speller)
{
    if (++speller->steps + speller->out->size > speller->budget && !speller->flaw)
        speller->flaw = "shared objects or ranges make the JSON exceed the limit of 64 MiB and 100 "
                        "times their stored size";
    return !speller->flaw && !speller->out->has_failed;
}
