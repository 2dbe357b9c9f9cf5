/*
 * Turns any text into a file name. Different texts get different names, and a text always gets the
 * same one. %XX stands for a byte, and is used only for '/', NUL, the dots of "." and "..", and a
 * '%' that would be misread as an escape. The empty text is "%".
 */
#pragma once

#include "base/builder.h"

#include <limits.h>

struct file_name {
    char text[NAME_MAX + 1];
};

/* A text that is too long for a name gets a tagged one, with the whole text as its identity. */
struct file_name file_name_of(struct bytes text, uint32_t number);

/*
 * A tagged name is START%~NUMBER-HASH. START is as much of `start` as fits, and is only there for
 * people to read. HASH is that of `identity`, and keeps the name unique.
 */
struct file_name file_name_tagged(struct bytes start, uint32_t number, struct bytes identity);

/* Reads the number from a tagged name. False if the name has no tag. */
bool file_name_number(const char *name, uint32_t *number);

/* Appends the text that a name without a tag stands for. Needless escapes are accepted. */
void file_name_text(const char *name, struct builder *text);
