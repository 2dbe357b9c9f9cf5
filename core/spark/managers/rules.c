#include "spark/managers/rules.h"

#include "base/builder.h"
#include "spark/managers/jvm.h"

#include <string.h>

const char *app_of_manager(const char *attribute, const char *path, char in_path[NAME_MAX + 1])
{
    if (attribute && attribute[0])
        return attribute;
    return path && spark_app_in_path(path, in_path) ? in_path : NULL;
}

int app_compare(const char *a, uid_t a_user, const char *b, uid_t b_user)
{
    if (!a || !b)
        return !b - !a;
    int order = strcmp(a, b);
    return order ? order : ORDER(a_user, b_user);
}

void pairing_consider(struct pairing *pairing, const void *data, bool has_stated_size,
                      bool has_own_index)
{
    pairing->named++;
    if (has_stated_size)
        *pairing = (struct pairing){pairing->named, pairing->fitting + 1, data, has_own_index};
}

const char *pairing_problem(const struct pairing *pairing)
{
    if (pairing->fitting == 0)
        return "no data file of its application has the size that the index states";
    if (pairing->fitting > 1)
        return "several data files of its application have the size that the index states";
    if (pairing->has_own_index)
        return "the only data file of the size that the index states has an index of its own";
    return NULL;
}
