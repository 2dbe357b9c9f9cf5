/* Small questions about C strings. Nothing here keeps state. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether the absolute path `inner` is `outer`, or lies below it. Only the text is compared. */
static inline bool path_contains(const char *outer, const char *inner)
{
    size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(outer, inner, length) == 0 && (inner[length] == '/' || inner[length] == '\0');
}
