#include "java/kryo_classes.h"

enum {
    PRIMITIVE_COUNT = 9 /* Kryo gives the first rows their places as ids */
};

static const struct jdk_class {
    const char *name;
    struct kryo_class class;
} jdk_classes[] = {
    {"java.lang.Integer", {.form = KRYO_INTEGER}},
    {"java.lang.String", {.form = KRYO_STRING}},
    {"java.lang.Float", {.form = KRYO_FLOAT}},
    {"java.lang.Boolean", {.form = KRYO_BOOLEAN}},
    {"java.lang.Byte", {.form = KRYO_BYTE}},
    {"java.lang.Character", {.form = KRYO_CHAR}},
    {"java.lang.Short", {.form = KRYO_SHORT}},
    {"java.lang.Long", {.form = KRYO_LONG}},
    {"java.lang.Double", {.form = KRYO_DOUBLE}},
    {"java.util.Arrays$ArrayList", {.form = KRYO_ARRAYS_AS_LIST}},
    {"java.util.BitSet", {.form = KRYO_UNKNOWN}},
    {"java.util.PriorityQueue", {.form = KRYO_SORTED_COLLECTION}},
    {"java.util.regex.Pattern", {.form = KRYO_UNKNOWN}},
    {"java.sql.Date", {.form = KRYO_JDBC_DATE}},
    {"java.sql.Time", {.form = KRYO_JDBC_TIME}},
    {"java.sql.Timestamp", {.form = KRYO_JDBC_TIMESTAMP}},
    {"java.net.URI", {.form = KRYO_STRING}},
    {"java.net.InetSocketAddress", {.form = KRYO_UNKNOWN}},
    {"java.util.UUID", {.form = KRYO_UUID}},
    {"java.util.Locale", {.form = KRYO_UNKNOWN}},
    {"java.text.SimpleDateFormat", {.form = KRYO_UNKNOWN}},
    {"java.util.ArrayList", {.form = KRYO_COLLECTION}},
    {"java.util.HashMap", {.form = KRYO_MAP}},
    {"java.util.HashSet", {.form = KRYO_COLLECTION}},
    {"java.util.LinkedList", {.form = KRYO_COLLECTION}},
    {"java.util.LinkedHashSet", {.form = KRYO_COLLECTION}},
    {"java.util.ArrayDeque", {.form = KRYO_COLLECTION}},
    {"java.util.Vector", {.form = KRYO_COLLECTION}},
    {"java.util.Stack", {.form = KRYO_COLLECTION}},
    {"java.util.concurrent.CopyOnWriteArrayList", {.form = KRYO_COLLECTION}},
    {"java.util.concurrent.ConcurrentLinkedQueue", {.form = KRYO_COLLECTION}},
    {"java.util.TreeSet", {.form = KRYO_SORTED_COLLECTION}},
    {"java.util.LinkedHashMap", {.form = KRYO_MAP}},
    {"java.util.Hashtable", {.form = KRYO_MAP}},
    {"java.util.Properties", {.form = KRYO_MAP}},
    {"java.util.concurrent.ConcurrentHashMap", {.form = KRYO_MAP}},
    {"java.util.TreeMap", {.form = KRYO_SORTED_MAP}},
    {"java.util.ImmutableCollections$List12", {.form = KRYO_IMMUTABLE_COLLECTION}},
    {"java.util.ImmutableCollections$ListN", {.form = KRYO_IMMUTABLE_COLLECTION}},
    {"java.util.ImmutableCollections$Set12", {.form = KRYO_IMMUTABLE_COLLECTION}},
    {"java.util.ImmutableCollections$SetN", {.form = KRYO_IMMUTABLE_COLLECTION}},
    {"java.util.ImmutableCollections$Map1", {.form = KRYO_MAP}},
    {"java.util.ImmutableCollections$MapN", {.form = KRYO_MAP}},
    {"java.util.Collections$EmptyList", {.form = KRYO_EMPTY_COLLECTION}},
    {"java.util.Collections$EmptySet", {.form = KRYO_EMPTY_COLLECTION}},
    {"java.util.Collections$EmptyMap", {.form = KRYO_EMPTY_MAP}},
    {"java.util.Collections$SingletonList", {.form = KRYO_SINGLETON}},
    {"java.util.Collections$SingletonSet", {.form = KRYO_SINGLETON}},
    {"java.util.Collections$SingletonMap", {.form = KRYO_SINGLETON_MAP}},
    {"java.util.Optional", {.form = KRYO_OPTIONAL}},
    {"java.util.Currency", {.form = KRYO_STRING}},
    {"java.util.Date", {.form = KRYO_DATE}},
    {"java.lang.StringBuilder", {.form = KRYO_STRING}},
    {"java.lang.StringBuffer", {.form = KRYO_STRING}},
    {"java.math.BigInteger", {.form = KRYO_BIG_INTEGER}},
    {"java.math.BigDecimal", {.form = KRYO_BIG_DECIMAL}},
    {"java.time.Instant", {.form = KRYO_INSTANT}},
    {"java.time.Duration", {.form = KRYO_DURATION}},
    {"java.time.LocalDate", {.form = KRYO_LOCAL_DATE}},
    {"java.time.LocalTime", {.form = KRYO_LOCAL_TIME}},
    {"java.time.LocalDateTime", {.form = KRYO_LOCAL_DATE_TIME}},
    {"java.time.ZoneOffset", {.form = KRYO_ZONE_OFFSET}},
    {"java.time.ZoneRegion", {.form = KRYO_ZONE_REGION}},
    {"java.time.OffsetDateTime", {.form = KRYO_OFFSET_DATE_TIME}},
    {"java.time.ZonedDateTime", {.form = KRYO_ZONED_DATE_TIME}},
    {"[B", {.form = KRYO_BYTES}},
    {"[Ljava.lang.Object;", {.form = KRYO_ARRAY}},
    {"[Z", {KRYO_ARRAY, KRYO_BOOLEAN}},
    {"[C", {KRYO_ARRAY, KRYO_CHAR}},
    {"[S", {KRYO_ARRAY, KRYO_SHORT}},
    {"[I", {KRYO_ARRAY, KRYO_INTEGER}},
    {"[J", {KRYO_ARRAY, KRYO_LONG}},
    {"[F", {KRYO_ARRAY, KRYO_FLOAT}},
    {"[D", {KRYO_ARRAY, KRYO_DOUBLE}},
    {"[Ljava.lang.String;", {KRYO_ARRAY, KRYO_STRING}},
    {"java.util.concurrent.atomic.AtomicInteger", {KRYO_ATOMIC, KRYO_INTEGER}},
    {"java.util.concurrent.atomic.AtomicLong", {KRYO_ATOMIC, KRYO_LONG}},
};

#define JDK_CLASS_COUNT (sizeof jdk_classes / sizeof *jdk_classes)

struct kryo_registry {
    bool is_kryo_5;
    bool is_preset[JDK_CLASS_COUNT];   /* with an id, by Kryo or by the engine */
    bool is_replaced[JDK_CLASS_COUNT]; /* by a serializer of the job's */
    bool are_later_ids_unknown;
    size_t count;
    uint8_t places[]; /* for each id: a place in jdk_classes, or its count */
};

static size_t place_of(struct bytes name)
{
    size_t place = 0;
    while (place < JDK_CLASS_COUNT && !bytes_equal(name, bytes_of(jdk_classes[place].name)))
        place++;
    return place;
}

struct kryo_registry *kryo_registry_make(struct arena *arena, const struct kryo_preset *preset,
                                         size_t count, bool is_kryo_5)
{
    size_t preset_ids = preset->first_id + preset->count;
    struct kryo_registry *registry = arena_array(arena, 1, sizeof *registry + preset_ids + count);
    if (!registry)
        return NULL;
    registry->is_kryo_5 = is_kryo_5;
    registry->count = preset_ids;
    for (size_t id = 0; id < preset_ids; id++) {
        size_t place = id < PRIMITIVE_COUNT ? id : JDK_CLASS_COUNT;
        if (id >= preset->first_id)
            place = place_of(bytes_of(preset->names[id - preset->first_id]));
        registry->places[id] = (uint8_t)place;
        if (place < JDK_CLASS_COUNT)
            registry->is_preset[place] = true;
    }
    return registry;
}

/* A class that has an id keeps it, unless it is given a serializer. */
void kryo_register(struct kryo_registry *registry, struct bytes name, bool has_serializer)
{
    size_t place = place_of(name);
    bool has_id = place < JDK_CLASS_COUNT && registry->is_preset[place];
    if (place < JDK_CLASS_COUNT)
        registry->is_replaced[place] |= has_serializer;
    if (!registry->are_later_ids_unknown && (has_serializer || !has_id))
        registry->places[registry->count++] = (uint8_t)place;
}

void kryo_stop_numbering(struct kryo_registry *registry)
{
    registry->are_later_ids_unknown = true;
}

/*
 * A default serializer also serves subclasses. So one for a class of the JDK's could be in charge
 * of any that has no id, except for the wrappers of collections, which many jobs give one.
 */
void kryo_add_default_serializer(struct kryo_registry *registry, struct bytes name)
{
    size_t named = place_of(name);
    bool may_be_superclass =
        bytes_start_with(name, bytes_of("java.")) &&
        !bytes_start_with(name, bytes_of("java.util.Collections$")) &&
        (named == JDK_CLASS_COUNT || kryo_is_container(jdk_classes[named].class.form));
    for (size_t place = 0; place < JDK_CLASS_COUNT; place++)
        if (!registry->is_preset[place] && (may_be_superclass || place == named))
            registry->is_replaced[place] = true;
}

bool kryo_is_version_5(const struct kryo_registry *registry)
{
    return registry->is_kryo_5;
}

static struct kryo_class class_at(const struct kryo_registry *registry, size_t place)
{
    if (place < JDK_CLASS_COUNT && !registry->is_replaced[place])
        return jdk_classes[place].class;
    return (struct kryo_class){.form = KRYO_UNKNOWN};
}

struct kryo_class kryo_class_named(const struct kryo_registry *registry, struct bytes name)
{
    return class_at(registry, place_of(name));
}

struct kryo_class kryo_class_of_id(const struct kryo_registry *registry, uint32_t id)
{
    return class_at(registry, id < registry->count ? registry->places[id] : JDK_CLASS_COUNT);
}

bool kryo_id_of(const struct kryo_registry *registry, struct bytes name, uint32_t *id)
{
    size_t place = place_of(name);
    const uint8_t *found = memchr(registry->places, (int)place, registry->count);
    *id = found ? (uint32_t)(found - registry->places) : 0;
    return found && class_at(registry, place).form != KRYO_UNKNOWN;
}
