/*
 * Each connector's layouts, for connectors.c. `version` is that of the connector's serializer.
 * After a failure, or if the cursor has failed, the builders hold anything.
 */
#pragma once

#include "java/utf.h"

bool kafka_split(int32_t version, struct cursor *in, struct builder *out, struct builder *id);
bool kafka_enumerator(int32_t version, struct cursor *in, struct builder *out, struct builder *id);
bool kafka_consumer_offset(int32_t version, struct cursor *in, struct builder *out,
                           struct builder *id);
bool file_split(int32_t version, struct cursor *in, struct builder *out, struct builder *id);
bool file_enumerator(int32_t version, struct cursor *in, struct builder *out, struct builder *id);

static inline void put_number_field(struct builder *out, const char *name, int64_t number)
{
    put_string(out, ",\"");
    put_string(out, name);
    put_string(out, "\":");
    put_decimal(out, number);
}
