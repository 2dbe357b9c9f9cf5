/*
 * Kryo gives its first ids to the primitives. Flink gives those up to 72 to Scala's classes, if it
 * has Scala, and 73 to 84 to some of the JDK's. The job's own start at 85, with the state's class.
 */
#include "state/flink_types/kryo_classes.h"

enum {
    NO_ID = -1,
    FIRST_JOB_ID = 85
};

static const struct jdk_class {
    const char *name;
    int id;
    struct kryo_class class;
} jdk_classes[] = {
#define CLASS(name, id, form)  \
    {                          \
        name, id,              \
        {                      \
            form, KRYO_UNKNOWN \
        }                      \
    }
    CLASS("java.lang.Integer", 0, KRYO_INTEGER),
    CLASS("java.lang.String", 1, KRYO_STRING),
    CLASS("java.lang.Float", 2, KRYO_FLOAT),
    CLASS("java.lang.Boolean", 3, KRYO_BOOLEAN),
    CLASS("java.lang.Byte", 4, KRYO_BYTE),
    CLASS("java.lang.Character", 5, KRYO_CHAR),
    CLASS("java.lang.Short", 6, KRYO_SHORT),
    CLASS("java.lang.Long", 7, KRYO_LONG),
    CLASS("java.lang.Double", 8, KRYO_DOUBLE),
    CLASS("java.util.Arrays$ArrayList", 73, KRYO_ARRAYS_AS_LIST),
    CLASS("java.util.BitSet", 74, KRYO_UNKNOWN),
    CLASS("java.util.PriorityQueue", 75, KRYO_SORTED_COLLECTION),
    CLASS("java.util.regex.Pattern", 76, KRYO_UNKNOWN),
    CLASS("java.sql.Date", 77, KRYO_JDBC_DATE),
    CLASS("java.sql.Time", 78, KRYO_JDBC_TIME),
    CLASS("java.sql.Timestamp", 79, KRYO_JDBC_TIMESTAMP),
    CLASS("java.net.URI", 80, KRYO_STRING),
    CLASS("java.net.InetSocketAddress", 81, KRYO_UNKNOWN),
    CLASS("java.util.UUID", 82, KRYO_UUID),
    CLASS("java.util.Locale", 83, KRYO_UNKNOWN),
    CLASS("java.text.SimpleDateFormat", 84, KRYO_UNKNOWN),
    CLASS("java.util.ArrayList", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.HashMap", NO_ID, KRYO_MAP),
    CLASS("java.util.HashSet", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.LinkedList", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.LinkedHashSet", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.ArrayDeque", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.Vector", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.Stack", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.concurrent.CopyOnWriteArrayList", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.concurrent.ConcurrentLinkedQueue", NO_ID, KRYO_COLLECTION),
    CLASS("java.util.TreeSet", NO_ID, KRYO_SORTED_COLLECTION),
    CLASS("java.util.LinkedHashMap", NO_ID, KRYO_MAP),
    CLASS("java.util.Hashtable", NO_ID, KRYO_MAP),
    CLASS("java.util.Properties", NO_ID, KRYO_MAP),
    CLASS("java.util.concurrent.ConcurrentHashMap", NO_ID, KRYO_MAP),
    CLASS("java.util.TreeMap", NO_ID, KRYO_SORTED_MAP),
    CLASS("java.util.ImmutableCollections$List12", NO_ID, KRYO_IMMUTABLE_COLLECTION),
    CLASS("java.util.ImmutableCollections$ListN", NO_ID, KRYO_IMMUTABLE_COLLECTION),
    CLASS("java.util.ImmutableCollections$Set12", NO_ID, KRYO_IMMUTABLE_COLLECTION),
    CLASS("java.util.ImmutableCollections$SetN", NO_ID, KRYO_IMMUTABLE_COLLECTION),
    CLASS("java.util.ImmutableCollections$Map1", NO_ID, KRYO_MAP),
    CLASS("java.util.ImmutableCollections$MapN", NO_ID, KRYO_MAP),
    CLASS("java.util.Collections$EmptyList", NO_ID, KRYO_EMPTY_COLLECTION),
    CLASS("java.util.Collections$EmptySet", NO_ID, KRYO_EMPTY_COLLECTION),
    CLASS("java.util.Collections$EmptyMap", NO_ID, KRYO_EMPTY_MAP),
    CLASS("java.util.Collections$SingletonList", NO_ID, KRYO_SINGLETON),
    CLASS("java.util.Collections$SingletonSet", NO_ID, KRYO_SINGLETON),
    CLASS("java.util.Collections$SingletonMap", NO_ID, KRYO_SINGLETON_MAP),
    CLASS("java.util.Optional", NO_ID, KRYO_OPTIONAL),
    CLASS("java.util.Currency", NO_ID, KRYO_STRING),
    CLASS("java.util.Date", NO_ID, KRYO_DATE),
    CLASS("java.lang.StringBuilder", NO_ID, KRYO_STRING),
    CLASS("java.lang.StringBuffer", NO_ID, KRYO_STRING),
    CLASS("java.math.BigInteger", NO_ID, KRYO_BIG_INTEGER),
    CLASS("java.math.BigDecimal", NO_ID, KRYO_BIG_DECIMAL),
    CLASS("java.time.Instant", NO_ID, KRYO_INSTANT),
    CLASS("java.time.Duration", NO_ID, KRYO_DURATION),
    CLASS("java.time.LocalDate", NO_ID, KRYO_LOCAL_DATE),
    CLASS("java.time.LocalTime", NO_ID, KRYO_LOCAL_TIME),
    CLASS("java.time.LocalDateTime", NO_ID, KRYO_LOCAL_DATE_TIME),
    CLASS("java.time.ZoneOffset", NO_ID, KRYO_ZONE_OFFSET),
    CLASS("java.time.ZoneRegion", NO_ID, KRYO_ZONE_REGION),
    CLASS("java.time.OffsetDateTime", NO_ID, KRYO_OFFSET_DATE_TIME),
    CLASS("java.time.ZonedDateTime", NO_ID, KRYO_ZONED_DATE_TIME),
    CLASS("[B", NO_ID, KRYO_BYTES),
    CLASS("[Ljava.lang.Object;", NO_ID, KRYO_ARRAY),
#undef CLASS
    {"[Z", NO_ID, {KRYO_ARRAY, KRYO_BOOLEAN}},
    {"[C", NO_ID, {KRYO_ARRAY, KRYO_CHAR}},
    {"[S", NO_ID, {KRYO_ARRAY, KRYO_SHORT}},
    {"[I", NO_ID, {KRYO_ARRAY, KRYO_INTEGER}},
    {"[J", NO_ID, {KRYO_ARRAY, KRYO_LONG}},
    {"[F", NO_ID, {KRYO_ARRAY, KRYO_FLOAT}},
    {"[D", NO_ID, {KRYO_ARRAY, KRYO_DOUBLE}},
    {"[Ljava.lang.String;", NO_ID, {KRYO_ARRAY, KRYO_STRING}},
    {"java.util.concurrent.atomic.AtomicInteger", NO_ID, {KRYO_ATOMIC, KRYO_INTEGER}},
    {"java.util.concurrent.atomic.AtomicLong", NO_ID, {KRYO_ATOMIC, KRYO_LONG}},
};

#define JDK_CLASS_COUNT (sizeof jdk_classes / sizeof *jdk_classes)

struct kryo_registry {
    bool is_kryo_5;
    bool is_replaced[JDK_CLASS_COUNT]; /* by a serializer of the job's */
    bool are_later_ids_unknown;
    size_t count;
    size_t classes[]; /* from FIRST_JOB_ID on: a place in jdk_classes, or its count */
};

static size_t place_of(struct bytes name)
{
    size_t place = 0;
    while (place < JDK_CLASS_COUNT && !bytes_equal(name, bytes_of(jdk_classes[place].name)))
        place++;
    return place;
}

struct kryo_registry *kryo_registry_make(struct arena *arena, size_t count, bool is_kryo_5)
{
    struct kryo_registry *registry =
        arena_array(arena, 1, sizeof *registry + count * sizeof *registry->classes);
    if (registry)
        registry->is_kryo_5 = is_kryo_5;
    return registry;
}

/*
 * A class that has an id keeps it, unless it is given a serializer. Whether one of Scala's has an
 * id depends on the job's class path, which no snapshot shows.
 */
void kryo_register(struct kryo_registry *registry, struct bytes name, bool has_serializer)
{
    size_t place = place_of(name);
    bool has_id = place < JDK_CLASS_COUNT && jdk_classes[place].id != NO_ID;
    if (place < JDK_CLASS_COUNT)
        registry->is_replaced[place] |= has_serializer;
    if (!has_serializer)
        registry->are_later_ids_unknown |= bytes_start_with(name, bytes_of("scala."));
    if (!registry->are_later_ids_unknown && (has_serializer || !has_id))
        registry->classes[registry->count++] = place;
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
        if (jdk_classes[place].id == NO_ID && (may_be_superclass || place == named))
            registry->is_replaced[place] = true;
}

bool kryo_is_version_5(const struct kryo_registry *registry)
{
    return registry->is_kryo_5;
}

static struct kryo_class class_at(const struct kryo_registry *registry, size_t place)
{
    return place < JDK_CLASS_COUNT && !registry->is_replaced[place] ? jdk_classes[place].class
                                                                    : (struct kryo_class)
    {
        .form = KRYO_UNKNOWN
    };
}

struct kryo_class kryo_class_named(const struct kryo_registry *registry, struct bytes name)
{
    return class_at(registry, place_of(name));
}

struct kryo_class kryo_class_of_id(const struct kryo_registry *registry, uint32_t id)
{
    if (id >= FIRST_JOB_ID)
        return class_at(registry, id - FIRST_JOB_ID < registry->count
                                      ? registry->classes[id - FIRST_JOB_ID]
                                      : JDK_CLASS_COUNT);
    size_t place = 0;
    while (place < JDK_CLASS_COUNT && jdk_classes[place].id != (int)id)
        place++;
    return class_at(registry, place);
}

bool kryo_id_of(const struct kryo_registry *registry, struct bytes name, uint32_t *id)
{
    size_t place = place_of(name);
    if (place == JDK_CLASS_COUNT || class_at(registry, place).form == KRYO_UNKNOWN)
        return false;
    if (jdk_classes[place].id != NO_ID) {
        *id = (uint32_t)jdk_classes[place].id;
        return true;
    }
    for (*id = FIRST_JOB_ID; *id - FIRST_JOB_ID < registry->count; ++*id)
        if (registry->classes[*id - FIRST_JOB_ID] == place)
            return true;
    return false;
}
