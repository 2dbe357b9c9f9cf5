#include "spark/values/jvm_json.h"

#include "base/digits.h"
#include "java/real.h"
#include "java/shortest.h"
#include "java/utf.h"
#include "spark/sql/spelling.h"
#include "spark/values/jvm_speller.h"
#include "spark/values/pickle.h"

#include <sys/param.h>

enum {
    FREE_BUDGET = 64 << 20,
    BUDGET_PER_BYTE = 100,
    MAX_TUPLE = 22
};

enum form {
    FORM_UNPLANNED,
    FORM_FIELDS,
    FORM_TUPLE,
    FORM_BOX, /* its one field */
};

/* How the objects of one class are spelled. `plans` has one for each class's number. */
struct plan {
    enum form form;
    const struct known_class *known;
    java_ref known_at;
    bool has_extra;
    size_t first_member, member_count;
    size_t head, head_size; /* in `keys`: the JSON before the first field */
};

struct member {
    struct bytes name;
    java_ref class;
    uint32_t place;
    uint8_t type;
    size_t key, key_size; /* in `keys`: a comma, the name and a colon */
};

/* ---- Text and primitives ---- */

/* Modified UTF-8 differs from UTF-8 only in NUL and surrogates, whose bytes UTF-8 forbids. */
static void put_text(struct speller *speller, struct builder *out, struct bytes text)
{
    size_t start = out->size;
    uint8_t *end =
        text.size + 2 <= out->capacity - start ? json_write_plain(out->start + start, text) : NULL;
    if (end)
        builder_end_at(out, end);
    if (end || json_put_utf8(out, text))
        return;
    out->size = start;
    size_t units = 0;
    for (size_t i = 0; i < text.size; i++)
        units += (text.start[i] & 0xc0) != 0x80;
    struct cursor in = cursor_over(text);
    json_put_utf16(out, &in, units, take_utf_unit);
    if (!cursor_is_done(&in))
        speller->flaw = "the Java stream is damaged: a string is not modified UTF-8";
}

void jvm_put_text(struct speller *speller, struct bytes modified_utf8)
{
    put_text(speller, speller->out, modified_utf8);
}

/* From 2^-9 up to 2^23, Java's text is the shortest too, and is found many times as fast. */
static void put_float(struct builder *out, uint32_t bits)
{
    int exponent = (int)(bits >> 23 & 0xff) - 127;
    (exponent >= -9 && exponent < 23 ? java_put_float : json_put_float)(out, bits);
}

/* NOLINTBEGIN(misc-no-recursion): objects nest, and put_on_path() bounds how far. */

void jvm_put_value(struct speller *speller, struct java_value value)
{
    struct builder *out = speller->out;
    switch (value.type) {
    case 'L':
        jvm_put(speller, (java_ref)value.bits);
        break;
    case 'Z':
        put_string(out, value.bits ? "true" : "false");
        break;
    case 'C':
        put_byte(out, '"');
        json_put_character(out, (uint32_t)value.bits);
        put_byte(out, '"');
        break;
    case 'F':
        put_float(out, (uint32_t)value.bits);
        break;
    case 'D':
        put_shortest_double(out, value.bits);
        break;
    default:
        put_decimal(out, value.type == 'J'   ? (int64_t)value.bits
                         : value.type == 'I' ? (int32_t)value.bits
                                             : as_signed(value.bits, primitive_size(value.type)));
    }
}

void jvm_put_list(struct speller *speller, struct java_slots items)
{
    put_byte(speller->out, '[');
    for (size_t i = 0; i < items.count && !speller->flaw; i++) {
        if (i > 0)
            put_byte(speller->out, ',');
        jvm_put(speller, items.at[i].ref);
    }
    put_byte(speller->out, ']');
}

bool jvm_put_elements(struct speller *speller, java_ref array)
{
    const struct java_run *run = java_run_at(speller->graph, array);
    java_ref class = java_class_of(speller->graph, array);
    if (class < JAVA_FIRST_NODE || java_class_at(speller->graph, class)->shape != JAVA_ARRAY)
        return false;
    uint8_t type = java_class_at(speller->graph, class)->element_type;
    size_t size = primitive_size(type) ? primitive_size(type) : sizeof(java_ref);
    put_byte(speller->out, '[');
    for (size_t i = 0; i < run->count && jvm_step(speller); i++) {
        if (i > 0)
            put_byte(speller->out, ',');
        jvm_put_value(speller, java_value_at(speller->graph + run->start + i * size, type));
    }
    put_byte(speller->out, ']');
    return true;
}

/* ---- Plans ---- */

const struct known_class *jvm_find_in(const struct known_class *table, size_t count,
                                      struct bytes name)
{
    for (const struct known_class *known = table; known < table + count; known++) {
        size_t size = strlen(known->name);
        bool is_prefix = known->name[size - 1] == '*';
        if ((is_prefix ? name.size >= --size : name.size == size) &&
            memcmp(name.start, known->name, size) == 0)
            return known;
    }
    return NULL;
}

static bool begins(struct bytes name, const char *prefix)
{
    return bytes_start_with(name, bytes_of(prefix));
}

static struct member *members_of(const struct speller *speller, const struct plan *plan)
{
    return (struct member *)(void *)speller->members.start + plan->first_member;
}

/* Scala keeps a specialized field twice: `_1` is then null, and `_1$mcI$sp` has the value. */
static bool replaces_general(struct speller *speller, struct plan *plan, struct member *member)
{
    size_t suffix = strlen("$mcI$sp");
    struct bytes name = member->name;
    if (name.size <= suffix || memcmp(name.start + name.size - suffix, "$mc", 3) != 0 ||
        memcmp(name.start + name.size - 3, "$sp", 3) != 0)
        return false;
    member->name.size -= suffix;
    speller->steps += plan->member_count;
    for (size_t i = 0; i < plan->member_count; i++)
        if (bytes_equal(members_of(speller, plan)[i].name, member->name)) {
            members_of(speller, plan)[i] = *member;
            return true;
        }
    return false;
}

/* The compiler's link to the enclosing object, which in a shell leads to the whole session. */
static bool is_outer_link(struct bytes name)
{
    return bytes_equal(name, bytes_of("$outer")) || begins(name, "this$");
}

static void list_members(struct speller *speller, struct plan *plan, java_ref at)
{
    const struct java_class *class = java_class_at(speller->graph, at);
    const struct java_declared *fields = (const void *)(speller->graph + class->fields);
    if (class->super)
        list_members(speller, plan, class->super);
    plan->has_extra |= class->extra != 0;
    for (size_t i = 0; i < class->field_count && jvm_step(speller); i++) {
        struct member member = {
            .name = java_text(speller->graph, fields[i].name), at, fields[i].place, fields[i].type};
        speller->steps += sizeof member;
        if (is_outer_link(member.name) || replaces_general(speller, plan, &member))
            continue;
        put_bytes(&speller->members, &member, sizeof member);
        speller->out->has_failed |= speller->members.has_failed;
        plan->member_count += !speller->members.has_failed;
    }
}

/* The stream has the fields in the order of the alphabet, in which _10 comes before _2. */
static bool order_tuple(struct member *members, size_t count)
{
    struct member ordered[MAX_TUPLE] = {{.type = 0}};
    for (size_t i = 0; i < count; i++) {
        struct bytes name = members[i].name;
        size_t number = name.size == 2   ? name.start[1] - '0'
                        : name.size == 3 ? (name.start[1] - '0') * 10 + name.start[2] - '0'
                                         : 0;
        if (number < 1 || number > MIN(count, MAX_TUPLE) || ordered[number - 1].type)
            return false;
        ordered[number - 1] = members[i];
    }
    memcpy(members, ordered, count * sizeof *members);
    return true;
}

static bool is_box(struct bytes name)
{
    static const char *const boxes[] = {
        "java.lang.Integer", "java.lang.Long",  "java.lang.Double",
        "java.lang.Float",   "java.lang.Short", "java.lang.Byte",
        "java.lang.Boolean", "scala.Some",      "java.lang.Character"};
    for (size_t i = 0; i < sizeof boxes / sizeof *boxes; i++)
        if (bytes_equal(name, bytes_of(boxes[i])))
            return true;
    return false;
}

/* A user's subclass with fields of its own is more than the class above it. */
static void find_known(const struct speller *speller, struct plan *plan, java_ref at)
{
    for (; at && !plan->known; at = java_class_at(speller->graph, at)->super) {
        const struct java_class *class = java_class_at(speller->graph, at);
        struct bytes name = java_text(speller->graph, class->name);
        bool is_library = begins(name, "java.") || begins(name, "scala.");
        if (is_library || begins(name, "org.apache.spark.")) {
            plan->known = jvm_find_scalar(name);
            plan->known = plan->known ? plan->known : jvm_find_collection(name);
            plan->known_at = at;
        }
        if (!is_library && class->field_count > 0)
            break;
    }
}

void jvm_add_key(struct speller *speller, struct map_names *names, struct bytes name)
{
    struct builder *keys = &speller->keys;
    put_byte(keys, ',');
    size_t start = keys->size;
    put_text(speller, keys, name);
    map_names_add(names, keys, start);
    put_byte(keys, '\n');
    speller->steps += name.size;
}

bool jvm_finish_keys(struct speller *speller, struct map_names *names)
{
    map_names_finish(names, &speller->keys);
    speller->out->has_failed |= speller->keys.has_failed;
    return jvm_step(speller);
}

/* A field may have the name of one in a class above, so keys are found after they are numbered. */
static void spell_keys(struct speller *speller, struct plan *plan, struct bytes class_name)
{
    struct map_names names = {.spans.start = NULL};
    plan->head = speller->keys.size;
    put_string(&speller->keys, "{\"@class\":");
    put_text(speller, &speller->keys, class_name);
    plan->head_size = speller->keys.size - plan->head;
    for (size_t i = 0; i < plan->member_count && jvm_step(speller); i++)
        jvm_add_key(speller, &names, members_of(speller, plan)[i].name);
    if (!jvm_finish_keys(speller, &names))
        return;
    for (size_t i = 0, at = plan->head + plan->head_size; i < plan->member_count; i++) {
        struct member *member = members_of(speller, plan) + i;
        member->key = at;
        member->key_size = jvm_key_size(speller, at);
        at += member->key_size + 1;
    }
}

/* Inlined, it would enlarge the frame of each level of nesting. */
__attribute__((noinline)) static struct plan make_plan(struct speller *speller, java_ref class)
{
    struct bytes name = java_text(speller->graph, java_class_at(speller->graph, class)->name);
    struct plan plan = {FORM_FIELDS, .first_member = speller->members.size / sizeof(struct member)};
    list_members(speller, &plan, class);
    bool is_simple = plan.member_count > 0 && !plan.has_extra;
    if (is_simple && plan.member_count == 1 && is_box(name))
        plan.form = FORM_BOX;
    else if (is_simple && begins(name, "scala.Tuple") &&
             order_tuple(members_of(speller, &plan), plan.member_count))
        plan.form = FORM_TUPLE;
    else
        find_known(speller, &plan, class);
    return plan;
}

/* It lasts until another object is spelled. NULL without memory. */
static inline struct plan *plan_for(struct speller *speller, java_ref class)
{
    struct builder *plans = &speller->plans;
    size_t end = (java_class_at(speller->graph, class)->number + 1) * sizeof(struct plan);
    if (plans->size < end)
        put_repeated(plans, 0, end - plans->size);
    if (plans->has_failed || !plans->start) {
        speller->out->has_failed = true;
        return NULL;
    }
    struct plan *plan = (struct plan *)(void *)(plans->start + end) - 1;
    if (plan->form == FORM_UNPLANNED)
        *plan = make_plan(speller, class);
    return plan;
}

/* ---- Objects ---- */

static inline void put_member(struct speller *speller, java_ref object, const struct member *member)
{
    jvm_put_value(speller, java_value_at(speller->graph + object + member->place, member->type));
}

/* Each of these two opens its member of the JSON object when it first has something to show. */
static void put_extra_objects(struct speller *speller, java_ref object, java_ref class,
                              bool *is_open)
{
    struct java_slots objects = java_extra_objects(speller->graph, object, class);
    for (size_t i = 0; i < objects.count && !speller->flaw; i++, *is_open = true) {
        put_string(speller->out, *is_open ? "," : ",\"@extra\":[");
        jvm_put(speller, objects.at[i].ref);
    }
}

static void put_extra_data(struct speller *speller, java_ref object, java_ref class, bool *is_open)
{
    struct bytes data = java_extra_data(speller->graph, object, class);
    if (data.size > 0 && !*is_open)
        put_string(speller->out, ",\"@hex\":\"");
    *is_open |= data.size > 0;
    put_hex(speller->out, data);
}

/* In the order of the stream, which has the topmost class first. Returns whether there was any. */
static bool put_extras(struct speller *speller, java_ref object,
                       void (*put)(struct speller *, java_ref, java_ref, bool *))
{
    java_ref own = java_class_of(speller->graph, object);
    bool is_open = false;
    for (int height = java_class_at(speller->graph, own)->ancestors; height >= 0; height--) {
        java_ref class = own;
        for (int i = 0; i < height; i++, speller->steps++)
            class = java_class_at(speller->graph, class)->super;
        put(speller, object, class, &is_open);
    }
    return is_open;
}

static void put_fields(struct speller *speller, java_ref object)
{
    struct plan *kept = plan_for(speller, java_class_of(speller->graph, object));
    if (kept && kept->head_size == 0)
        spell_keys(speller, kept, java_class_name(speller->graph, object));
    if (!kept || !jvm_step(speller))
        return;
    const struct plan plan = *kept;
    put_bytes(speller->out, speller->keys.start + plan.head, plan.head_size);
    for (size_t i = 0; i < plan.member_count && jvm_step(speller); i++) {
        const struct member *member = members_of(speller, &plan) + i;
        if (plan.has_extra && java_lacks_fields(speller->graph, object, member->class))
            continue;
        put_bytes(speller->out, speller->keys.start + member->key, member->key_size);
        put_member(speller, object, member);
    }
    if (plan.has_extra && put_extras(speller, object, put_extra_objects))
        put_byte(speller->out, ']');
    if (plan.has_extra && put_extras(speller, object, put_extra_data))
        put_byte(speller->out, '"');
    put_byte(speller->out, '}');
}

static void put_tuple(struct speller *speller, java_ref object, struct plan plan)
{
    for (size_t i = 0; i < plan.member_count; i++) {
        put_byte(speller->out, i == 0 ? '[' : ',');
        put_member(speller, object, members_of(speller, &plan) + i);
    }
    put_byte(speller->out, ']');
}

static void put_object(struct speller *speller, java_ref object, const struct plan *plan)
{
    size_t start = speller->out->size;
    struct known_object known = {object, plan->known_at, plan->known};
    if (plan->form == FORM_BOX) {
        put_member(speller, object, members_of(speller, plan));
    } else if (plan->form == FORM_TUPLE) {
        put_tuple(speller, object, *plan);
    } else if (!known.known || !known.known->put(speller, known)) {
        speller->steps += speller->out->size - start;
        speller->out->size = start;
        put_fields(speller, object);
    }
}

/* A new object lies beyond all that hold it, so the path is seldom searched. */
static bool put_if_cycle(struct speller *speller, java_ref node)
{
    for (unsigned up = 1; node <= speller->highest && up <= speller->depth; up++) {
        speller->steps += up % 16 == 0;
        if (speller->path[speller->depth - up] == node) {
            put_string(speller->out, "{\"@cycle\":");
            jvm_put_text(speller, java_class_name(speller->graph, node));
            put_byte(speller->out, '}');
            return true;
        }
    }
    return false;
}

/* An array has no plan. */
static void put_on_path(struct speller *speller, java_ref node, const struct plan *plan)
{
    if (put_if_cycle(speller, node))
        return;
    if (speller->depth == JAVA_MAX_DEPTH) {
        speller->flaw = "objects are nested deeper than the limit of 2000";
        return;
    }
    java_ref highest = speller->highest;
    speller->highest = MAX(highest, node);
    speller->path[speller->depth++] = node;
    if (plan)
        put_object(speller, node, plan);
    else
        jvm_put_elements(speller, node);
    speller->depth--;
    speller->highest = highest;
}

static bool is_within_pairs(const struct speller *speller)
{
    for (unsigned i = 0; i < speller->depth; i++)
        if (!java_is_a(speller->graph, speller->path[i], "scala.Tuple2"))
            return false;
    return speller->depth > 0;
}

/* PySpark's zip() and cartesian() pair whole batches, and nothing tells which of the two it was. */
static void put_byte_array(struct speller *speller, struct bytes bytes)
{
    if (!pickle_starts(bytes, bytes.size) || !is_within_pairs(speller))
        sql_put_base64(speller->out, bytes);
    else if (pickle_put_nested(speller->out, bytes))
        speller->steps += bytes.size;
    else
        speller->flaw = "a pickle in a pair is damaged, or exceeds a limit";
}

static void put_instance(struct speller *speller, java_ref node, java_ref class)
{
    const struct java_class *layout = java_class_at(speller->graph, class);
    const struct java_run *run = java_run_at(speller->graph, node);
    if (layout->shape == JAVA_PLAIN) {
        const struct plan *plan = plan_for(speller, class);
        if (plan && plan->form == FORM_BOX && primitive_size(members_of(speller, plan)->type))
            put_member(speller, node, members_of(speller, plan));
        else if (plan)
            put_on_path(speller, node, plan);
    } else if (layout->shape == JAVA_ENUM) {
        jvm_put_text(speller, (struct bytes){speller->graph + run->start, run->count});
    } else if (layout->element_type == 'B') {
        put_byte_array(speller, java_bytes(speller->graph, node));
    } else {
        put_on_path(speller, node, NULL);
    }
}

void jvm_put(struct speller *speller, java_ref node)
{
    const uint8_t *graph = speller->graph;
    java_ref class = java_class_of(graph, node);
    if (!jvm_step(speller))
        return;
    if (class == JAVA_NULL)
        put_string(speller->out, "null");
    else if (class == JAVA_STRING)
        jvm_put_text(speller, java_text(graph, node));
    else if (class == JAVA_CLASS)
        jvm_put_text(speller, java_text(graph, java_class_at(graph, node)->name));
    else
        put_instance(speller, node, class);
}

/* NOLINTEND(misc-no-recursion) */

const char *jvm_put_lines(struct builder *out, struct bytes graph, struct java_slots objects,
                          enum jvm_lines lines)
{
    struct speller speller = {graph.start, out,
                              .budget =
                                  out->size + FREE_BUDGET + (uint64_t)BUDGET_PER_BYTE * graph.size};
    speller.plans.limit = speller.members.limit = speller.keys.limit = speller.items.limit =
        out->limit;
    bool in_pairs = lines != JVM_OBJECTS;
    for (size_t i = 0; i + in_pairs < objects.count && jvm_step(&speller); i += 1 + in_pairs) {
        if (lines == JVM_PAIRS)
            jvm_put_list(&speller, (struct java_slots){objects.at + i, 2});
        else
            jvm_put(&speller, objects.at[i].ref);
        put_byte(out, '\n');
    }
    builder_free(&speller.plans);
    builder_free(&speller.members);
    builder_free(&speller.keys);
    builder_free(&speller.items);
    return speller.flaw;
}
