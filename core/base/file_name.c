#include "base/file_name.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define TAG "%~"
#define EMPTY_NAME "%"

enum {
    TAGGED_START_MAX = 200
};

static bool needs_escape(struct bytes text, size_t at)
{
    const uint8_t *rest = text.start + at;
    size_t left = text.size - at;
    if (*rest == '.')
        return bytes_equal(text, bytes_of(".")) || bytes_equal(text, bytes_of(".."));
    if (*rest == '%')
        return text.size == 1 || (left > 1 && rest[1] == '~') ||
               (left > 2 && isxdigit(rest[1]) && isxdigit(rest[2]));
    return *rest == '/' || *rest == '\0';
}

/* Returns whether all of it fits in `room`. Otherwise the name ends before a whole character. */
static bool escape(struct bytes text, size_t room, struct file_name *name)
{
    size_t length = 0;
    size_t whole_length = 0;
    for (size_t at = 0; at < text.size; at++) {
        bool is_escaped = needs_escape(text, at);
        if ((text.start[at] & 0xc0) != 0x80)
            whole_length = length;
        if (length + (is_escaped ? 3 : 1) > room) {
            name->text[whole_length] = '\0';
            return false;
        }
        if (is_escaped)
            length += (size_t)sprintf(name->text + length, "%%%02X", text.start[at]);
        else
            name->text[length++] = (char)text.start[at];
    }
    name->text[length] = '\0';
    return true;
}

struct file_name file_name_tagged(struct bytes start, uint32_t number, struct bytes identity)
{
    struct file_name name;
    XXH128_hash_t hash = XXH3_128bits(identity.start, identity.size);
    escape(start, TAGGED_START_MAX, &name);
    size_t length = strlen(name.text);
    snprintf(name.text + length, sizeof name.text - length,
             "%s%" PRIu32 "-%016" PRIx64 "%016" PRIx64, TAG, number, (uint64_t)hash.high64,
             (uint64_t)hash.low64);
    return name;
}

struct file_name file_name_of(struct bytes text, uint32_t number)
{
    struct file_name name = {EMPTY_NAME};
    if (text.size == 0 || escape(text, NAME_MAX, &name))
        return name;
    return file_name_tagged(text, number, text);
}

bool file_name_number(const char *name, uint32_t *number)
{
    const char *tag = strstr(name, TAG);
    if (tag)
        *number = (uint32_t)strtoul(tag + strlen(TAG), NULL, 10);
    return tag != NULL;
}

void file_name_text(const char *name, struct builder *text)
{
    if (strcmp(name, EMPTY_NAME) == 0)
        return;
    for (; *name; name++) {
        if (*name == '%' && isxdigit((unsigned char)name[1]) && isxdigit((unsigned char)name[2])) {
            put_byte(text, (unsigned)strtoul((char[]){name[1], name[2], '\0'}, NULL, 16));
            name += 2;
        } else {
            put_byte(text, (unsigned char)*name);
        }
    }
}
