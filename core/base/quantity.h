/*
 * Quantities as people type and read them. Parsing fails with -EINVAL, with -ERANGE beyond
 * 2^63 - 1, or with -EDOM if the number needs a unit and has none. Zero never needs one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * 100B, 512M, 512m, 1.5G, 2GiB, 2gb, "2 GB". Every unit is a power of 1024, as in Spark. A bare
 * number is bytes from 1 MiB on. Whoever types a smaller one probably means megabytes or percent.
 */
int quantity_parse_size(const char *text, uint64_t *bytes);

/* 1000, 64k, 2m. As for tmpfs, k, m and g are powers of 1024. */
int quantity_parse_count(const char *text, uint64_t *count);

/* 5%, 2.5%, "5 %". -ERANGE beyond 100. */
int quantity_parse_percent(const char *text, double *percent);

/*
 * 90s, 30m, 30min, 1.5h, 1h30m, "2 days", 500ms. A bare number is refused: it is seconds to
 * sleep(1), days to find(1) and milliseconds to Flink. The second rounds up, so that no time
 * becomes none.
 */
int quantity_parse_milliseconds(const char *text, uint64_t *milliseconds);
int quantity_parse_duration(const char *text, uint64_t *seconds);

/* true, yes, on or 1, and their opposites, in either case. `text` needs no terminator. */
int quantity_parse_truth(const char *text, size_t length, bool *truth);

/* A size for people to read, in the units that the options take: 40B, 1.5K, 512M. */
struct size_text {
    char text[sizeof "999M"];
};

/* The result is a value, so size_text(n).text can be passed straight to printf. */
struct size_text size_text(uint64_t bytes);
