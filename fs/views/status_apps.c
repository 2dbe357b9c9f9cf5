#include "fs/views/views.h"

#include <stdbool.h>

/* Adds the totals in `more` to those in `sums`, where a missing one counts as zero. */
static bool add_totals(json_t *sums, const json_t *more)
{
    static const char *const fields[] = {"blocks", "memory_bytes", "disk_bytes"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        json_int_t sum = json_integer_value(json_object_get(sums, fields[i])) +
                         json_integer_value(json_object_get(more, fields[i]));
        if (json_object_set_new(sums, fields[i], json_integer(sum)) != 0)
            return false;
    }
    return true;
}

static bool add_types(json_t *sums, json_t *more)
{
    const char *type;
    const json_t *totals;
    json_object_foreach(more, type, totals) {
        if (!json_object_get(sums, type))
            json_object_set_new(sums, type, json_object());
        if (!add_totals(json_object_get(sums, type), totals))
            return false;
    }
    return true;
}

static bool take_if_unknown(json_t *app, const json_t *manager, const char *field)
{
    return json_is_string(json_object_get(app, field)) ||
           json_object_set(app, field, json_object_get(manager, field)) == 0;
}

/* An application is alive if any owner is, and has ended only if all are known to have. */
static bool note_owner(json_t *app, const json_t *manager)
{
    const json_t *so_far = json_object_get(app, "alive");
    json_t *alive = json_object_get(manager, "alive");
    return json_is_true(so_far) || json_is_false(alive) ||
           json_object_set(app, "alive", alive) == 0;
}

static bool add_manager(json_t *app, const json_t *manager)
{
    return add_totals(app, manager) &&
           add_totals(json_object_get(app, "kept"), json_object_get(manager, "kept")) &&
           add_types(json_object_get(app, "types"), json_object_get(manager, "types")) &&
           take_if_unknown(app, manager, "app") && take_if_unknown(app, manager, "app_name") &&
           note_owner(app, manager) &&
           json_array_append(json_object_get(app, "managers"), json_object_get(manager, "name")) ==
               0;
}

/* Returns a borrowed reference, or NULL without memory. */
static json_t *app_called(json_t *apps, json_t *by_folder, const char *folder)
{
    json_t *app = json_object_get(by_folder, folder);
    if (app)
        return app;
    app = json_pack("{ss sn sn sb s[] s{} s{}}", "folder", folder, "app", "app_name", "alive", 0,
                    "managers", "kept", "types");
    bool is_added =
        json_array_append_new(apps, app) == 0 && json_object_set(by_folder, folder, app) == 0;
    return is_added ? app : NULL;
}

json_t *status_apps_of(const json_t *managers)
{
    json_auto_t *apps = json_array();
    json_auto_t *by_folder = json_object();
    size_t i;
    const json_t *manager;
    json_array_foreach(managers, i, manager) {
        const char *folder = json_string_value(json_object_get(manager, "app_folder"));
        if (!folder)
            continue;
        json_t *app = app_called(apps, by_folder, folder);
        if (!app || !add_manager(app, manager))
            return NULL;
    }
    return json_incref(apps);
}
