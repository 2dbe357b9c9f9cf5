#include "state/interface/folders.h"

#include "base/builder.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

int64_t checkpoint_number(const char *prefix, const char *name)
{
    if (!starts_with(name, prefix))
        return -1;
    const char *digits = name + strlen(prefix);
    size_t length = strspn(digits, "0123456789");
    return length > 0 && length < 19 && digits[length] == '\0' ? strtoll(digits, NULL, 10) : -1;
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int folder_numbers(const char *folder, const char *prefix, struct numbers *numbers)
{
    struct io_listing listing;
    *numbers = (struct numbers){NULL, 0};
    int error = io_list(folder, &listing);
    if (error)
        return error == -ENOENT ? 0 : error;
    numbers->values = calloc(listing.count + 1, sizeof(int64_t));
    for (size_t i = 0; numbers->values && i < listing.count; i++) {
        int64_t number = checkpoint_number(prefix, listing.names[i]);
        if (number >= 0)
            numbers->values[numbers->count++] = number;
    }
    io_listing_free(&listing);
    if (!numbers->values)
        return -ENOMEM;
    qsort(numbers->values, numbers->count, sizeof(int64_t), compare_numbers);
    return 0;
}

ssize_t folder_search(const char *folder, bool (*test)(const char *path), struct path *first)
{
    struct io_listing listing;
    ssize_t result = io_list(folder, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        struct path inner = path_of("%s/%s", folder, listing.names[i]);
        if (test(inner.text) && result++ == 0 && first)
            *first = inner;
    }
    io_listing_free(&listing);
    return result;
}
