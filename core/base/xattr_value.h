/*
 * These answer getxattr(2): they copy a value and return its length, or -ERANGE if it does not fit.
 * A `size` of zero asks only for the length.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

ssize_t xattr_give(const char *bytes, size_t length, char *value, size_t size);

/* -ENODATA for NULL. */
ssize_t xattr_give_text(const char *text, char *value, size_t size);

ssize_t xattr_give_number(uint64_t number, char *value, size_t size);
