/*
 * The collections of Java and of Scala 2.12 and 2.13, and Spark's Rows. Most gather their elements
 * on the speller's stack, which is then spelled as a list or as a map.
 */
#include "spark/values/jvm_speller.h"

enum {
    VECTOR_BITS = 5, /* of an index, for each level of a Vector's tree */
    VECTOR_LEVELS = 6,
    TREE_LEVELS = 64, /* of a red-black tree */
    TAG_OF_MAP = 3    /* in a java.util.CollSer */
};

static bool push(struct speller *speller, java_ref item)
{
    put_bytes(&speller->items, &item, sizeof item);
    speller->out->has_failed |= speller->items.has_failed;
    speller->steps += sizeof item;
    return jvm_step(speller);
}

static bool push_all(struct speller *speller, struct java_slots items, size_t first, size_t end)
{
    if (first > end || end > items.count)
        return false;
    while (first < end && push(speller, items.at[first].ref))
        first++;
    return first == end;
}

static bool push_field(struct speller *speller, java_ref object, const char *name)
{
    struct java_value value = java_get(speller->graph, object, name);
    return value.type == 'L' && push(speller, java_ref_in(value));
}

/* The stack moves when it grows, so items go by their index. */
static size_t item_count(const struct speller *speller)
{
    return speller->items.size / sizeof(java_ref);
}

static java_ref *item_at(const struct speller *speller, size_t index)
{
    return (java_ref *)(void *)speller->items.start + index;
}

static void reverse_since(struct speller *speller, size_t first)
{
    for (size_t end = item_count(speller); first + 1 < end; first++, end--) {
        java_ref item = *item_at(speller, first);
        *item_at(speller, first) = *item_at(speller, end - 1);
        *item_at(speller, end - 1) = item;
    }
}

static bool name_has(struct bytes name, const char *part)
{
    return memmem(name.start, name.size, part, strlen(part));
}

/* ---- Spelling what was gathered ---- */

static bool has_text_keys(const struct speller *speller, size_t first, size_t end)
{
    for (size_t i = first; i < end; i += 2) {
        java_ref key = *item_at(speller, i);
        if (java_class_of(speller->graph, key) != JAVA_STRING &&
            !java_is_a(speller->graph, key, "java.lang.Character"))
            return false;
    }
    return true;
}

static void put_entries(struct speller *speller, size_t first, size_t end)
{
    struct builder *out = speller->out;
    struct map_names names = {.spans.start = NULL};
    put_byte(out, '{');
    for (size_t i = first; i < end && jvm_step(speller); i += 2) {
        if (i > first)
            put_byte(out, ',');
        size_t start = out->size;
        jvm_put(speller, *item_at(speller, i));
        if (jvm_step(speller))
            map_names_add(&names, out, start);
        jvm_put(speller, *item_at(speller, i + 1));
    }
    put_byte(out, '}');
    map_names_finish(&names, out);
}

/* With a `width` of two, each two items are a list of their own. */
static void put_items(struct speller *speller, size_t first, size_t end, size_t width)
{
    struct builder *out = speller->out;
    put_byte(out, '[');
    for (size_t i = first; i < end && !speller->flaw; i += width) {
        if (i > first)
            put_byte(out, ',');
        if (width == 1)
            jvm_put(speller, *item_at(speller, i));
        else
            jvm_put_list(
                speller,
                (struct java_slots){
                    (struct java_slot[]){{*item_at(speller, i)}, {*item_at(speller, i + 1)}}, 2});
    }
    put_byte(out, ']');
}

static bool as_list(struct speller *speller, struct known_object object)
{
    size_t first = item_count(speller);
    bool fits = !object.known->gather || object.known->gather(speller, object);
    if (fits)
        put_items(speller, first, item_count(speller), 1);
    speller->items.size = first * sizeof(java_ref);
    return fits;
}

static bool as_map(struct speller *speller, struct known_object object)
{
    size_t first = item_count(speller);
    bool fits = !object.known->gather || object.known->gather(speller, object);
    size_t end = item_count(speller);
    fits &= (end - first) % 2 == 0;
    if (fits && has_text_keys(speller, first, end))
        put_entries(speller, first, end);
    else if (fits)
        put_items(speller, first, end, 2);
    speller->items.size = first * sizeof(java_ref);
    return fits;
}

/* ---- Where the elements are ---- */

static bool in_extra(struct speller *speller, struct known_object object)
{
    struct java_slots extra = java_extra_objects(speller->graph, object.ref, object.class);
    return push_all(speller, extra, object.known->before, extra.count - object.known->after);
}

/* In the first field, as many as the second says. */
static bool in_array(struct speller *speller, struct known_object object)
{
    int64_t count;
    java_ref array = java_get_ref(speller->graph, object.ref, object.known->field);
    return java_get_integer(speller->graph, object.ref, object.known->second_field, &count) &&
           push_all(speller, java_elements(speller->graph, array), 0, (size_t)count);
}

static bool in_fields(struct speller *speller, struct known_object object)
{
    const struct known_class *known = object.known;
    return push_field(speller, object.ref, known->field) &&
           (!known->second_field || push_field(speller, object.ref, known->second_field));
}

static bool push_numbered(struct speller *speller, java_ref object, const char *stem, char digit)
{
    char name[sizeof "value1"] = "";
    *stpcpy(name, stem) = digit;
    return push_field(speller, object, name);
}

/* Such as key1, value1, key2 and value2 of a Map2. The class's name ends in their number. */
static bool in_numbered_fields(struct speller *speller, struct known_object object)
{
    const struct known_class *known = object.known;
    struct bytes name =
        java_text(speller->graph, java_class_at(speller->graph, object.class)->name);
    uint8_t last = name.start[name.size - 1];
    bool fits = last >= '1' && last <= '4';
    for (char digit = '1'; fits && digit <= (char)last; digit++)
        fits = push_numbered(speller, object.ref, known->field, digit) &&
               (!known->second_field ||
                push_numbered(speller, object.ref, known->second_field, digit));
    return fits;
}

static bool in_compact_buffer(struct speller *speller, struct known_object object)
{
    int64_t count;
    java_ref others = java_get_ref(speller->graph, object.ref, "otherElements");
    return java_get_integer(speller->graph, object.ref, "curSize", &count) &&
           (count < 1 || push_field(speller, object.ref, "element0")) &&
           (count < 2 || push_field(speller, object.ref, "element1")) &&
           (count < 3 || !java_elements(speller->graph, others).at ||
            push_all(speller, java_elements(speller->graph, others), 0, (size_t)count - 2));
}

/* Spark's groups keep two elements in fields, and the others in an array, maybe of primitives. */
static bool put_compact_buffer(struct speller *speller, struct known_object object)
{
    const uint8_t *graph = speller->graph;
    java_ref others = java_get_ref(graph, object.ref, "otherElements");
    struct bytes name = java_class_name(graph, others);
    size_t size = name.size == 2 && name.start[0] == '[' ? primitive_size(name.start[1]) : 0;
    int64_t count;
    java_get_integer(graph, object.ref, "curSize", &count);
    if (!as_list(speller, object) || !jvm_step(speller))
        return false;
    if (count < 3 || java_elements(graph, others).at)
        return true;
    const struct java_run *run = java_run_at(graph, others);
    if (size == 0 || java_class_at(graph, run->class)->shape != JAVA_ARRAY ||
        count - 2 > run->count)
        return false;
    speller->out->size--;
    for (size_t i = 0; i < (size_t)count - 2; i++) {
        put_byte(speller->out, ',');
        jvm_put_value(speller, java_value_at(graph + run->start + i * size, name.start[1]));
    }
    put_byte(speller->out, ']');
    return true;
}

/* A ListMap or ListSet of Scala 2.12 leads from its last entry to its first. */
static bool in_chain(struct speller *speller, struct known_object object)
{
    size_t first = item_count(speller);
    const struct known_class *known = object.known;
    java_ref node = object.ref;
    for (; java_class_of(speller->graph, node) == object.class;
         node = java_get_ref(speller->graph, node, "$outer"))
        if ((known->second_field && !push_field(speller, node, known->second_field)) ||
            !push_field(speller, node, known->field))
            return false;
    reverse_since(speller, first);
    return name_has(java_class_name(speller->graph, node), "$EmptyList");
}

static bool push_list(struct speller *speller, java_ref list)
{
    struct java_slots extra =
        java_extra_objects(speller->graph, list, java_class_of(speller->graph, list));
    return java_is_a(speller->graph, list, "scala.collection.immutable.List$SerializationProxy") &&
           push_all(speller, extra, 0, extra.count - 1);
}

static bool in_two_lists(struct speller *speller, struct known_object object)
{
    if (!push_list(speller, java_get_ref(speller->graph, object.ref, "out")))
        return false;
    size_t first = item_count(speller);
    bool fits = push_list(speller, java_get_ref(speller->graph, object.ref, "in"));
    reverse_since(speller, first);
    return fits;
}

static bool in_linked_list(struct speller *speller, struct known_object object)
{
    int64_t left;
    bool fits = java_get_integer(speller->graph, object.ref, "len", &left);
    for (java_ref node = java_get_ref(speller->graph, object.ref, "first0"); fits && left-- > 0;
         node = java_get_ref(speller->graph, node, "next"))
        fits = push_field(speller, node, "elem");
    return fits;
}

/* The sorted maps and sets of Scala 2.12. A mutable one has one more object above its root. */
static bool in_tree(struct speller *speller, struct known_object object)
{
    const uint8_t *graph = speller->graph;
    const struct known_class *known = object.known;
    java_ref above[TREE_LEVELS];
    size_t depth = 0;
    struct java_value tree = java_get(graph, object.ref, "tree");
    struct java_value root = java_get(graph, java_ref_in(tree), "root");
    for (java_ref node = java_ref_in(root.type ? root : tree); node || depth > 0;) {
        for (; node && depth < TREE_LEVELS; node = java_get_ref(graph, node, "left"))
            above[depth++] = node;
        java_ref least = above[--depth];
        if (node || !push_field(speller, least, known->field) ||
            (known->second_field && !push_field(speller, least, known->second_field)))
            return false;
        node = java_get_ref(graph, least, "right");
    }
    return tree.type == 'L';
}

/*
 * A Vector of Scala 2.12 is a tree of arrays. Its displays are the path to the index `focus`, and
 * are newer than what the tree has there. So an index is found from the lowest one that covers it.
 */
static bool in_vector(struct speller *speller, struct known_object object)
{
    const uint8_t *graph = speller->graph;
    java_ref displays[VECTOR_LEVELS];
    int64_t index;
    int64_t end;
    int64_t focus;
    if (!java_get_integer(graph, object.ref, "startIndex", &index) ||
        !java_get_integer(graph, object.ref, "endIndex", &end) ||
        !java_get_integer(graph, object.ref, "focus", &focus))
        return false;
    char name[] = "display0";
    for (size_t level = 0; level < VECTOR_LEVELS; level++, name[sizeof name - 2]++)
        displays[level] = java_get_ref(graph, object.ref, name);
    for (; index < end; index++) {
        int level = 0;
        while (level + 1 < VECTOR_LEVELS && (index ^ focus) >> VECTOR_BITS * (level + 1))
            level++;
        java_ref node = displays[level];
        for (; level >= 0; level--) {
            struct java_slots children = java_elements(graph, node);
            size_t child = (size_t)index >> VECTOR_BITS * level & ((1U << VECTOR_BITS) - 1);
            if (child >= children.count)
                return false;
            node = children.at[child].ref;
        }
        if (!push(speller, node))
            return false;
    }
    return true;
}

/* ---- Scala 2.13's proxy for most collections: a count, or -1 and an object that marks the end
 * ---- */

static bool is_proxy_of_map(const struct speller *speller, java_ref proxy)
{
    java_ref factory = java_get_ref(speller->graph, proxy, "factory");
    struct bytes name = java_module_name(speller->graph, factory);
    return bytes_start_with(name, bytes_of("scala.")) && name_has(name, "Map");
}

static bool push_pair(struct speller *speller, java_ref pair)
{
    return java_is_a(speller->graph, pair, "scala.Tuple2") && push_field(speller, pair, "_1") &&
           push_field(speller, pair, "_2");
}

static struct java_slots elements_of_proxy(const struct speller *speller, struct known_object proxy)
{
    struct java_slots extra = java_extra_objects(speller->graph, proxy.ref, proxy.class);
    struct cursor in = cursor_over(java_extra_data(speller->graph, proxy.ref, proxy.class));
    int32_t count = take_i32(&in);
    if (!cursor_is_done(&in) || (count < 0 ? extra.count == 0 : extra.count != (size_t)count))
        return (struct java_slots){.at = NULL};
    return (struct java_slots){extra.at, extra.count - (count < 0)};
}

static bool in_pairs(struct speller *speller, struct known_object proxy)
{
    struct java_slots pairs = elements_of_proxy(speller, proxy);
    for (size_t i = 0; i < pairs.count; i++)
        if (!push_pair(speller, pairs.at[i].ref))
            return false;
    return true;
}

/* A specialized pair has a number for its key, so its map is a list of pairs anyway. */
static bool put_proxy(struct speller *speller, struct known_object proxy)
{
    struct java_slots elements = elements_of_proxy(speller, proxy);
    if (elements.at && !(is_proxy_of_map(speller, proxy.ref) && as_map(speller, proxy)))
        jvm_put_list(speller, elements);
    return elements.at;
}

/* ---- The others ---- */

static bool put_wrapped_array(struct speller *speller, struct known_object object)
{
    java_ref array = java_get_ref(speller->graph, object.ref, object.known->field);
    return jvm_put_elements(speller, array);
}

static bool put_wrapped(struct speller *speller, struct known_object object)
{
    java_ref wrapped = java_get_ref(speller->graph, object.ref, object.known->field);
    jvm_put(speller, wrapped);
    return wrapped != JAVA_NULL;
}

static bool put_immutable(struct speller *speller, struct known_object object)
{
    int64_t tag;
    return java_get_integer(speller->graph, object.ref, "tag", &tag) &&
           ((tag & 0xff) == TAG_OF_MAP ? as_map : as_list)(speller, object);
}

/* Of ints, or of boxed ints or longs. */
static bool get_bound(const uint8_t *graph, java_ref range, const char *name, int64_t *bound)
{
    java_ref box = java_get_ref(graph, range, name);
    return java_get_integer(graph, box ? box : range, box ? "value" : name, bound);
}

static bool put_range(struct speller *speller, struct known_object object)
{
    int64_t at;
    int64_t end;
    int64_t step;
    if (!get_bound(speller->graph, object.ref, "start", &at) ||
        !get_bound(speller->graph, object.ref, "end", &end) ||
        !get_bound(speller->graph, object.ref, "step", &step) || step == 0)
        return false;
    bool has_end = name_has(java_class_name(speller->graph, object.ref), "$Inclusive");
    put_byte(speller->out, '[');
    for (bool is_first = true;
         (at == end ? has_end : (at < end) == (step > 0)) && jvm_step(speller); is_first = false) {
        put_string(speller->out, is_first ? "" : ",");
        put_decimal(speller->out, at);
        if (__builtin_add_overflow(at, step, &at))
            break;
    }
    put_byte(speller->out, ']');
    return true;
}

/* ---- Rows ---- */

static struct java_slots fields_of(const uint8_t *graph, java_ref schema)
{
    return java_elements(graph, java_get_ref(graph, schema, "fields"));
}

static bool in_row(struct speller *speller, struct known_object row)
{
    const uint8_t *graph = speller->graph;
    struct java_slots values = java_elements(graph, java_get_ref(graph, row.ref, "values"));
    struct java_slots fields = fields_of(graph, java_get_ref(graph, row.ref, "schema"));
    bool fits = values.at && fields.at && values.count == fields.count;
    for (size_t i = 0; fits && i < values.count; i++)
        fits = push_field(speller, fields.at[i].ref, "name") && push(speller, values.at[i].ref);
    return fits;
}

/* Rows mostly share a few schemas, whose names are spelled once. NULL for any further ones. */
static const struct kept_schema *keep_schema(struct speller *speller, java_ref schema)
{
    for (size_t i = 0; i < speller->schema_count; i++)
        if (speller->schemas[i].schema == schema)
            return &speller->schemas[i];
    const uint8_t *graph = speller->graph;
    struct java_slots fields = fields_of(graph, schema);
    if (!fields.at || speller->schema_count == KEPT_SCHEMAS)
        return NULL;
    struct kept_schema *kept = &speller->schemas[speller->schema_count];
    struct map_names names = {.spans.start = NULL};
    *kept = (struct kept_schema){schema, fields.count, speller->keys.size};
    for (size_t i = 0; i < fields.count && jvm_step(speller); i++)
        jvm_add_key(speller, &names,
                    java_text(graph, java_get_ref(graph, fields.at[i].ref, "name")));
    if (!jvm_finish_keys(speller, &names))
        return NULL;
    speller->schema_count++;
    return kept;
}

static bool put_row(struct speller *speller, struct known_object row)
{
    const uint8_t *graph = speller->graph;
    java_ref schema = java_get_ref(graph, row.ref, "schema");
    struct java_slots values = java_elements(graph, java_get_ref(graph, row.ref, "values"));
    const struct kept_schema *kept = keep_schema(speller, schema);
    if (!kept || !values.at || values.count != kept->count)
        return (schema ? as_map : put_wrapped_array)(speller, row);
    put_byte(speller->out, '{');
    for (size_t i = 0, key = kept->keys + strlen(","); i < values.count && !speller->flaw; i++) {
        size_t size = jvm_key_size(speller, key);
        put_bytes(speller->out, speller->keys.start + key, size);
        key += size + 1;
        jvm_put(speller, values.at[i].ref);
    }
    put_byte(speller->out, '}');
    return true;
}

#define IMMUTABLE "scala.collection.immutable."
#define MUTABLE "scala.collection.mutable."
#define CONCURRENT "java.util.concurrent."
#define CATALYST "org.apache.spark.sql.catalyst.expressions."

/* The first that fits counts. A subclass that is not listed goes by the class above it. */
static const struct known_class of_scala[] = {
    {"scala.collection.generic.DefaultSerializationProxy", .put = put_proxy, in_pairs},
    {IMMUTABLE "List$SerializationProxy", .put = as_list, in_extra, .after = 1},
    {IMMUTABLE "Nil$", .put = as_list},
    {IMMUTABLE "Map$EmptyMap$", .put = as_map},
    {IMMUTABLE "Map$Map*", .put = as_map, in_numbered_fields, "key", "value"},
    {IMMUTABLE "Set$EmptySet$", .put = as_list},
    {IMMUTABLE "Set$Set*", .put = as_list, in_numbered_fields, "elem"},
    {IMMUTABLE "HashMap$SerializationProxy", .put = as_map, in_extra},
    {IMMUTABLE "HashSet$SerializationProxy", .put = as_list, in_extra},
    {IMMUTABLE "Vector", .put = as_list, in_vector},
    {IMMUTABLE "ArraySeq$of*", .put = put_wrapped_array, .field = "unsafeArray"},
    {IMMUTABLE "Range", .put = put_range},
    {IMMUTABLE "NumericRange", .put = put_range},
    {IMMUTABLE "Queue", .put = as_list, in_two_lists},
    {IMMUTABLE "TreeMap$TreeMapProxy", .put = as_map, in_extra, .before = 1},
    {IMMUTABLE "TreeSet$TreeSetProxy", .put = as_list, in_extra, .before = 1},
    {IMMUTABLE "TreeMap", .put = as_map, in_tree, "key", "value"},
    {IMMUTABLE "TreeSet", .put = as_list, in_tree, "key"},
    {IMMUTABLE "ListMap$EmptyListMap$", .put = as_map},
    {IMMUTABLE "ListMap$Node", .put = as_map, in_chain, "key", "value"},
    {IMMUTABLE "ListSet$EmptyListSet$", .put = as_list},
    {IMMUTABLE "ListSet$Node", .put = as_list, in_chain, "elem"},
    {IMMUTABLE "Map$WithDefault", .put = put_wrapped, .field = "underlying"},
    {MUTABLE "WrappedArray$of*", .put = put_wrapped_array, .field = "array"},
    {MUTABLE "ArraySeq*", .put = put_wrapped_array, .field = "array"},
    {MUTABLE "ArrayBuffer", .put = as_list, in_array, "array", "size0"},
    {MUTABLE "ListBuffer", .put = as_list, in_extra, .after = 1},
    {MUTABLE "MutableList", .put = as_list, in_linked_list},
    {MUTABLE "TreeMap", .put = as_map, in_tree, "key", "value"},
    {MUTABLE "TreeSet", .put = as_list, in_tree, "key"},
    {MUTABLE "HashMap", .put = as_map, in_extra},
    {MUTABLE "LinkedHashMap", .put = as_map, in_extra},
    {MUTABLE "HashSet", .put = as_list, in_extra},
    {MUTABLE "LinkedHashSet", .put = as_list, in_extra},
    {"scala.collection.Map$WithDefault", .put = put_wrapped, .field = "underlying"},
    {"scala.collection.convert.*", .put = put_wrapped, .field = "underlying"},
};

static const struct known_class of_java[] = {
    {"java.util.ArrayList", .put = as_list, in_extra},
    {"java.util.HashMap", .put = as_map, in_extra},
    {"java.util.HashSet", .put = as_list, in_extra},
    {"java.util.LinkedList", .put = as_list, in_extra},
    {"java.util.ArrayDeque", .put = as_list, in_extra},
    {"java.util.PriorityQueue", .put = as_list, in_extra},
    {"java.util.TreeSet", .put = as_list, in_extra, .before = 1},
    {"java.util.TreeMap", .put = as_map, in_extra},
    {"java.util.Hashtable", .put = as_map, in_extra},
    {"java.util.IdentityHashMap", .put = as_map, in_extra},
    {"java.util.EnumMap", .put = as_map, in_extra},
    {"java.util.Vector", .put = as_list, in_array, "elementData", "elementCount"},
    {"java.util.CollSer", .put = put_immutable, in_extra},
    {"java.util.Arrays$ArrayList", .put = put_wrapped_array, .field = "a"},
    {"java.util.EnumSet$SerializationProxy", .put = put_wrapped_array, .field = "elements"},
    {"java.util.Collections$EmptyList", .put = as_list},
    {"java.util.Collections$EmptySet", .put = as_list},
    {"java.util.Collections$EmptyMap", .put = as_map},
    {"java.util.Collections$SingletonMap", .put = as_map, in_fields, "k", "v"},
    {"java.util.Collections$Singleton*", .put = as_list, in_fields, "element"},
    {"java.util.Collections$UnmodifiableCollection", .put = put_wrapped, .field = "c"},
    {"java.util.Collections$SynchronizedCollection", .put = put_wrapped, .field = "c"},
    {"java.util.Collections$UnmodifiableMap", .put = put_wrapped, .field = "m"},
    {"java.util.Collections$SynchronizedMap", .put = put_wrapped, .field = "m"},
    {CONCURRENT "ConcurrentHashMap", .put = as_map, in_extra, .after = 2},
    {CONCURRENT "ConcurrentSkipListMap", .put = as_map, in_extra, .after = 1},
    {CONCURRENT "ConcurrentLinkedQueue", .put = as_list, in_extra, .after = 1},
    {CONCURRENT "CopyOnWriteArrayList", .put = as_list, in_extra},
};

static const struct known_class of_spark[] = {
    {CATALYST "GenericRowWithSchema", .put = put_row, in_row, .field = "values"},
    {CATALYST "GenericRow", .put = put_wrapped_array, .field = "values"},
    {CATALYST "GenericInternalRow", .put = put_wrapped_array, .field = "values"},
    {"org.apache.spark.util.collection.CompactBuffer", .put = put_compact_buffer,
     in_compact_buffer},
    {"org.apache.spark.api.java.JavaUtils$SerializableMapWrapper", .put = put_wrapped,
     .field = "underlying"},
};

const struct known_class *jvm_find_collection(struct bytes name)
{
    if (bytes_start_with(name, bytes_of("scala.")))
        return jvm_find_in(of_scala, sizeof of_scala / sizeof *of_scala, name);
    if (bytes_start_with(name, bytes_of("java.")))
        return jvm_find_in(of_java, sizeof of_java / sizeof *of_java, name);
    return jvm_find_in(of_spark, sizeof of_spark / sizeof *of_spark, name);
}
