/*
 * The JDK's classes that we can read from Kryo, and the numbers that stand for them. A job's own
 * class has neither field names nor a length there, so it cannot even be skipped.
 */
#pragma once

#include "base/arena.h"
#include "base/builder.h"

/* The order matters: see the three functions below. */
enum kryo_form {
    KRYO_UNKNOWN,

    KRYO_INTEGER,
    KRYO_FLOAT,
    KRYO_BOOLEAN,
    KRYO_BYTE,
    KRYO_CHAR,
    KRYO_SHORT,
    KRYO_LONG,
    KRYO_DOUBLE,

    KRYO_STRING,
    KRYO_BYTES,
    KRYO_BIG_INTEGER,
    KRYO_BIG_DECIMAL,
    KRYO_UUID,
    KRYO_DATE,
    KRYO_JDBC_DATE,
    KRYO_JDBC_TIME,
    KRYO_JDBC_TIMESTAMP,
    KRYO_INSTANT,
    KRYO_DURATION,
    KRYO_LOCAL_DATE,
    KRYO_LOCAL_TIME,
    KRYO_LOCAL_DATE_TIME,
    KRYO_ZONE_OFFSET,
    KRYO_ZONE_REGION,
    KRYO_OFFSET_DATE_TIME,
    KRYO_ZONED_DATE_TIME,

    KRYO_COLLECTION,
    KRYO_IMMUTABLE_COLLECTION,
    KRYO_SORTED_COLLECTION,
    KRYO_ARRAYS_AS_LIST,
    KRYO_EMPTY_COLLECTION,
    KRYO_SINGLETON,
    KRYO_ARRAY,
    KRYO_MAP,
    KRYO_SORTED_MAP,
    KRYO_EMPTY_MAP,
    KRYO_SINGLETON_MAP,
    KRYO_OPTIONAL,
    KRYO_ATOMIC,
};

/* A boxed primitive, which Kryo never refers back to. */
static inline bool kryo_is_primitive(enum kryo_form form)
{
    return form >= KRYO_INTEGER && form <= KRYO_DOUBLE;
}

/* One that is a string in JSON. */
static inline bool kryo_is_text(enum kryo_form form)
{
    return form >= KRYO_STRING && form <= KRYO_ZONED_DATE_TIME;
}

/* One that holds other values. */
static inline bool kryo_is_container(enum kryo_form form)
{
    return form >= KRYO_COLLECTION;
}

struct kryo_class {
    enum kryo_form form;
    enum kryo_form element; /* of an array or an atomic; KRYO_UNKNOWN if each names its class */
};

/* How one serializer has set Kryo up. It lives in an arena. */
struct kryo_registry;

/* The classes that an engine registers in each job. The job's own get the ids after them. */
struct kryo_preset {
    size_t first_id; /* those between Kryo's primitives and this one are unknown */
    size_t count;
    const char *const *names;
};

/* With room for `count` registrations of the job's. NULL without memory. */
struct kryo_registry *kryo_registry_make(struct arena *arena, const struct kryo_preset *preset,
                                         size_t count, bool is_kryo_5);

/* The job's own settings, in their order. A class with a serializer of the job's is unknown. */
void kryo_register(struct kryo_registry *registry, struct bytes name, bool has_serializer);
void kryo_add_default_serializer(struct kryo_registry *registry, struct bytes name);

/* For a registration that may or may not have taken an id: those that follow stay unknown. */
void kryo_stop_numbering(struct kryo_registry *registry);

bool kryo_is_version_5(const struct kryo_registry *registry);

struct kryo_class kryo_class_named(const struct kryo_registry *registry, struct bytes name);
struct kryo_class kryo_class_of_id(const struct kryo_registry *registry, uint32_t id);

/* False if the class is unknown or has no id. */
bool kryo_id_of(const struct kryo_registry *registry, struct bytes name, uint32_t *id);
