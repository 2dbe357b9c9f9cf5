#include "fs/session/options.h"

#include "base/choices.h"
#include "base/error.h"
#include "base/quantity.h"
#include "fs/session/session.h"

#include <errno.h>
#include <fnmatch.h>
#include <libmount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The patterns in this file are those of fnmatch(3) with FNM_EXTMATCH. */
static bool matches(const char *pattern, const char *option)
{
    return fnmatch(pattern, option, FNM_EXTMATCH) == 0;
}

/* These are meant for mount(8) or systemd, or ask for what every mount does anyway. */
static const char *const without_effect[] = {
    "@(|defaults|?(no)auto|nofail|_netdev|?(no)user?(s)|user=*|?(no)owner|?(no)group)",
    "@([xX]-*|comment=*|?(u)helper=*|silent|loud)",
    "@(?(rel|dir)atime|no@(rel|strict|dir)atime|?(no)lazytime)",
    "@(noiversion|nomand|noacl|noquota|user_xattr|seclabel)",
    "@(default_permissions|use_ino|nonempty|big_writes)",
    NULL,
};

static const struct refusal {
    const char *pattern;
    const char *reason;
} refusals[] = {
    {"@(fsname|subtype)=*", "its commands find a mount by the name and type in the mount table"},
    {"@(blkdev|blksize=*)", "a store is a folder, not a block device"},
    {"?(dir)sync", "the kernel does not apply it to every change on FUSE; use O_SYNC or fsync"},
    {"strictatime", "reading never changes the access time"},
    {"iversion", "FUSE keeps no such counter"},
    {"mand", "Linux no longer has mandatory locks"},
    {"@(acl|nouser_xattr)", "the extended attributes are always user.*, and no others"},
    {"?(usr|grp|prj)quota", "it has no quotas; memory= and disk= limit the whole store"},
    {"size=*", "it has two limits, memory= and disk="},
    {"@(uid|gid|?([fd])mask|umask|mode|rootmode)=*",
     "each file has its own owner and mode; use chown and chmod"},
    {"@(user_id=*|group_id=*|setuid=*|drop_privileges)",
     "the mount belongs to the user who runs the daemon"},
    {"@(?(no)@(kernel|auto|writeback)_cache|direct_io|@(entry|negative|?(ac_)attr)_timeout=*)",
     "it decides for each file what the kernel may cache"},
    {"@(max_@(read|write|readahead|background|?(idle_)threads)=*|congestion_threshold=*|clone_fd)",
     "it sets the size and the number of its requests itself"},
    {"@(?(no_)splice_*|?(a)sync_read|io_uring*)", "it chooses how requests reach it"},
    {"@(noforget|remember=*|modules=*|hard_remove|readdir_ino|intr?(_signal=*))",
     "that is an option of libfuse's high-level interface, which it does not use"},
    {"@(?(r)bind|move|?(r)@(shared|slave|private|unbindable))",
     "mount(8) does that to a mount that exists already"},
    {"/*", "give each directory a watch= of its own, and write a comma in a path as \\,"},
    {0},
};

/* A copy for the caller to free, without the "user:password@" of a URL in it. NULL without memory.
 */
static char *without_password(const char *option)
{
    const char *scheme_end = strstr(option, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : option;
    if (!scheme_end && matches("app=*", option))
        start += strlen("app=");
    const char *at = start > option || matches("!(*=*)", option) ? strrchr(start, '@') : NULL;
    char *shown;
    return asprintf(&shown, "%.*s%s", (int)(start - option), option, at ? at + 1 : start) < 0
               ? NULL
               : shown;
}

static int refuse(const char *before, const char *option, const char *after)
{
    char *shown = without_password(option);
    int error = shown ? error_explain(-EINVAL, "%s '%.256s'%s", before, shown, after) : -ENOMEM;
    free(shown);
    return error;
}

/* ---- The options of a store ---- */

static const char *value_of(const char *option)
{
    const char *equals = strchr(option, '=');
    return equals ? equals + 1 : "";
}

static int take_size(const char *option, uint64_t *bytes)
{
    int error = quantity_parse_size(value_of(option), bytes);
    if (error == -ERANGE)
        return refuse("the size in", option, " is too large");
    if (error == -EDOM)
        return refuse("the size in", option, " needs a unit: add B, K, M, G or T");
    return error ? refuse("option", option, " needs a size, such as 512M or 1.5G") : 0;
}

static int take_duration(const char *option, uint64_t *seconds)
{
    int error = quantity_parse_duration(value_of(option), seconds);
    if (error == -ERANGE)
        return refuse("the duration in", option, " is too long");
    if (error == -EDOM)
        return refuse("the duration in", option, " needs a unit: add s, m, h or d");
    if (error < 0)
        return refuse("option", option, " needs a duration, such as 90s, 30m, 1.5h or 2d");
    return 0;
}

static int take_share_or_size(const char *option, double *percent, uint64_t *bytes)
{
    if (quantity_parse_size(value_of(option), bytes) == -EDOM)
        return refuse("option", option, " needs a unit: add %, or B, K, M, G or T");
    if (!strchr(option, '%'))
        return take_size(option, bytes);
    if (quantity_parse_percent(value_of(option), percent) < 0)
        return refuse("option", option, " needs a share from 0% to 100%, or a size");
    return 0;
}

static int take_reserve(struct mount_options *options, const char *option)
{
    struct bfs_store_options *store = &options->settings.store;
    store->reserve = BFS_DEFAULT_RESERVE;
    store->reserve_percent = 0;
    int error = take_share_or_size(option, &store->reserve_percent, &store->reserve);
    if (strchr(option, '%') && store->reserve_percent == 0)
        store->reserve = 0;
    return error;
}

static int take_inode_limit(struct mount_options *options, const char *option)
{
    uint64_t count;
    if (quantity_parse_count(value_of(option), &count) < 0)
        return refuse("option", option, " needs a number, such as 2m, or 0 for no limit");
    options->settings.store.inode_limit = count > 0 ? count : BFS_NO_LIMIT;
    return 0;
}

static int take_keep_max(struct mount_options *options, const char *option)
{
    struct mount_settings *settings = &options->settings;
    settings->keep_max_bytes = BFS_NO_LIMIT;
    settings->keep_max_percent = VFS_DEFAULT_KEEP_MAX_PERCENT;
    return take_share_or_size(option, &settings->keep_max_percent, &settings->keep_max_bytes);
}

static int take_events(struct mount_options *options, const char *option)
{
    for (enum vfs_events events = VFS_EVENTS_FANOTIFY; events <= VFS_EVENTS_NONE; events++) {
        if (strcasecmp(value_of(option), vfs_events_name(events)) == 0) {
            options->settings.events = events;
            return 0;
        }
    }
    return refuse("option", option, " needs fanotify, inotify or none; Spark's log is event_log=");
}

/* Drops the quotes and the backslashes that protect a comma, and any slash at the end. */
static char *path_of(const char *value)
{
    char *path = calloc(strlen(value) + 1, 1);
    char *end = path;
    for (; path && *value; value++) {
        if (*value == '"')
            continue;
        value += value[0] == '\\' && value[1] != '\0';
        *end++ = *value;
    }
    while (path && end > path + 1 && end[-1] == '/')
        *--end = '\0';
    return path;
}

static int append_value(char ***list, size_t *count, const char *option)
{
    char **all = reallocarray(*list, *count + 1, sizeof *all);
    if (!all)
        return -ENOMEM;
    *list = all;
    all[*count] = path_of(value_of(option));
    return all[(*count)++] ? 0 : -ENOMEM;
}

static int replace_path(char **path, const char *option, const char *if_empty)
{
    if (!value_of(option)[0])
        return refuse("option", option, if_empty);
    free(*path);
    *path = path_of(value_of(option));
    return *path ? 0 : -ENOMEM;
}

static int take_watched(struct mount_options *options, const char *option)
{
    if (!value_of(option)[0])
        return refuse("option", option, " needs a directory, such as watch=/data1/spark");
    return append_value(&options->watched, &options->watched_count, option);
}

static int take_app(struct mount_options *options, const char *option)
{
    if (!value_of(option)[0])
        return refuse("option", option, " needs the URL of Spark's UI, such as http://driver:4040");
    return append_value(&options->apps, &options->app_count, option);
}

static int take_secret_file(struct mount_options *options, const char *option)
{
    return replace_path(&options->secret_file, option, " needs the file that holds the secret");
}

static int take_ca_file(struct mount_options *options, const char *option)
{
    return replace_path(&options->ca_file, option, " needs a file of certificates");
}

static int take_fetch_objects(struct mount_options *options, const char *option)
{
    (void)option;
    options->settings.fetches_objects = true;
    return 0;
}

static int take_event_log(struct mount_options *options, const char *option)
{
    return replace_path(&options->event_log, option,
                        " needs a log, or a folder such as /tmp/spark-events");
}

static int take_memory_limit(struct mount_options *options, const char *option)
{
    return take_size(option, &options->settings.store.memory_limit);
}

static int take_disk_limit(struct mount_options *options, const char *option)
{
    return take_size(option, &options->settings.store.disk_limit);
}

static int take_keep(struct mount_options *options, const char *option)
{
    return take_duration(option, &options->settings.store.keep_seconds);
}

static int take_no_passthrough(struct mount_options *options, const char *option)
{
    (void)option;
    options->settings.wants_passthrough = false;
    return 0;
}

static int take_listen(struct mount_options *options, const char *option)
{
    const char *need = listener_parse(value_of(option), &options->settings.listen);
    if (!need)
        return 0;
    char after[ERROR_TEXT_SIZE];
    snprintf(after, sizeof after, " needs %s", need);
    return refuse("option", option, after);
}

static int take_mkdir(struct mount_options *options, const char *option)
{
    (void)option;
    options->makes_folders = true;
    return 0;
}

static const struct store_option {
    const char *pattern;
    int (*take)(struct mount_options *options, const char *option); /* NULL for the kernel's */
} store_options[] = {
    {"memory?(=*)", take_memory_limit},
    {"disk?(=*)", take_disk_limit},
    {"keep?(=*)", take_keep},
    {"keep_max?(=*)", take_keep_max},
    {"reserve?(=*)", take_reserve},
    {"nr_inodes?(=*)", take_inode_limit},
    {"watch?(=*)", take_watched},
    {"app?(=*)", take_app},
    {"secret_file?(=*)", take_secret_file},
    {"ca_file?(=*)", take_ca_file},
    {"fetch_objects", take_fetch_objects},
    {"events?(=*)", take_events},
    {"event_log?(=*)", take_event_log},
    {"listen?(=*)", take_listen},
    {"mkdir", take_mkdir},
    {"nopassthrough", take_no_passthrough},
    {"@(rw|remount)", NULL},
    {0},
};

/* NULL if it is not only for a store. */
static const struct store_option *find_store_option(const char *option)
{
    for (const struct store_option *known = store_options; known->pattern; known++)
        if (matches(known->pattern, option))
            return known;
    return NULL;
}

static int refuse_unknown(const struct mount_options *options, const char *option)
{
    struct choices names = {.count = 0};
    for (const struct store_option *known = store_options; !options->is_for_state && known->take;
         known++) {
        int length = (int)strcspn(known->pattern, "?");
        choices_add(&names, "%.*s%s", length, known->pattern, known->pattern[length] ? "=" : "");
    }
    choices_add(&names, "FUSE's options, such as allow_other");
    char after[ERROR_TEXT_SIZE];
    snprintf(after, sizeof after, "; there are %s", choices_text(&names));
    return refuse("unknown mount option", option, after);
}

/* ---- Lists ---- */

/* Returns 1 if the option has an effect, and 0 if it has none. */
static int apply(struct mount_options *options, const char *option)
{
    for (const char *const *pattern = without_effect; *pattern; pattern++)
        if (matches(*pattern, option))
            return 0;
    /* For a remount, mount(8) repeats what the mount table shows. */
    if (options->is_remount && matches("@(remount|user_id=*|group_id=*)", option))
        return 0;
    for (const struct refusal *refusal = refusals; refusal->pattern; refusal++)
        if (matches(refusal->pattern, option))
            return error_explain(-EINVAL, "mount option '%.256s' cannot be used with blockfs: %s",
                                 option, refusal->reason);
    if (matches("auto_unmount", option)) {
        options->settings.wants_auto_unmount = true;
        return 1;
    }
    const struct store_option *for_store = find_store_option(option);
    if (for_store && options->is_for_state)
        return refuse("mount option", option, " is for a store, not for a snapshot");
    if (for_store && for_store->take) {
        int error = for_store->take(options, option);
        return error ? error : 1;
    }
    if (!session_knows_option(option))
        return options->is_sloppy ? 0 : refuse_unknown(options, option);
    options->is_shared |= matches("allow_@(other|root)", option);
    return fuse_opt_add_opt_escaped(&options->fuse, option) == 0 ? 1 : -ENOMEM;
}

static int take(struct mount_options *options, const char *option)
{
    int result = apply(options, option);
    if (result <= 0)
        return result;
    char *shown = without_password(option);
    int error = shown && fuse_opt_add_opt(&options->taken, shown) == 0 ? 0 : -ENOMEM;
    free(shown);
    return error;
}

size_t mount_option_length(const char *list)
{
    const char *end = list;
    for (bool is_quoted = false; *end && (is_quoted || *end != ','); end++) {
        is_quoted ^= *end == '"';
        end += end[0] == '\\' && end[1] != '\0';
    }
    return (size_t)(end - list);
}

/* Cuts the first option off the list. */
static const char *next_option(char **list)
{
    char *option = *list;
    char *end = option + mount_option_length(option);
    *list = *end ? end + 1 : NULL;
    *end = '\0';
    return option;
}

/*
 * Returns a copy of the list without the white space that people type, as in "memory = 2G,
 * keep=1h", or that a file with CRLF leaves. The caller frees it. NULL without memory.
 */
static char *without_padding(const char *list)
{
    char *tidy = calloc(strlen(list) + 1, 1);
    const char *separators = ",="; /* within a value, only the comma */
    bool follows_separator = true;
    bool is_quoted = false;
    for (char *end = tidy; tidy && *list; list++) {
        const char *next = list + strspn(list, " \t\r\n");
        if (next != list && !is_quoted && (follows_separator || strchr(separators, *next)))
            continue;
        is_quoted ^= *list == '"';
        follows_separator = !is_quoted && strchr(separators, *list);
        if (follows_separator)
            separators = *list == '=' ? "," : ",=";
        if (list[0] == '\\' && list[1] != '\0')
            *end++ = *list++;
        *end++ = *list;
    }
    return tidy;
}

typedef int option_visitor(struct mount_options *options, const char *option);

static int visit_each(struct mount_options *options, const char *list, option_visitor *visit)
{
    char *tidy = without_padding(list);
    int error = tidy ? 0 : -ENOMEM;
    for (char *rest = tidy; rest && !error;)
        error = visit(options, next_option(&rest));
    free(tidy);
    return error;
}

static int note_remount(struct mount_options *options, const char *option)
{
    options->is_remount |= !options->is_for_state && matches("remount", option);
    return 0;
}

int mount_options_add(struct mount_options *options, const char *list)
{
    int error = visit_each(options, list, note_remount);
    if (!error)
        error = visit_each(options, list, take);
    return error == -ENOMEM ? error_explain(error, "out of memory") : error;
}

struct mount_options mount_options_default(void)
{
    return (struct mount_options){
        .settings = {.store = {.memory_limit = BFS_DEFAULT_MEMORY_LIMIT,
                               .disk_limit = BFS_NO_LIMIT,
                               .reserve = BFS_DEFAULT_RESERVE},
                     .keep_max_percent = VFS_DEFAULT_KEEP_MAX_PERCENT,
                     .keep_max_bytes = BFS_NO_LIMIT,
                     .wants_passthrough = true},
    };
}

void mount_options_free(struct mount_options *options)
{
    for (size_t i = 0; i < options->watched_count; i++)
        free(options->watched[i]);
    free(options->watched);
    for (size_t i = 0; i < options->app_count; i++)
        free(options->apps[i]);
    free(options->apps);
    free(options->event_log);
    free(options->secret_file);
    free(options->ca_file);
    free(options->fuse);
    free(options->taken);
}

/* ---- Remounts ---- */

static bool are_the_same(const struct mount_settings *a, const struct mount_settings *b)
{
    return a->store.memory_limit == b->store.memory_limit &&
           a->store.disk_limit == b->store.disk_limit && a->store.reserve == b->store.reserve &&
           a->store.keep_seconds == b->store.keep_seconds &&
           a->store.reserve_percent == b->store.reserve_percent &&
           a->store.inode_limit == b->store.inode_limit && a->events == b->events &&
           a->keep_max_percent == b->keep_max_percent && a->keep_max_bytes == b->keep_max_bytes &&
           memcmp(&a->listen.v6, &b->listen.v6, sizeof a->listen.v6) == 0 &&
           a->fetches_objects == b->fetches_objects &&
           a->wants_passthrough == b->wants_passthrough &&
           a->wants_auto_unmount == b->wants_auto_unmount;
}

static bool is_kernel_flag(const char *option)
{
    return matches("@(ro|rw|async|noatime|?(no)@(suid|dev|exec|symfollow))", option);
}

/* The mount table shows allow_root as allow_other. */
static bool is_in_force(const struct mount_options *running, const char *option)
{
    const char *list = running->taken ? running->taken : "";
    return mnt_match_options(list, option) == 1 ||
           (matches("allow_other", option) && mnt_match_options(list, "allow_root") == 1);
}

static bool is_among(char *const *values, size_t count, const char *value)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] && strcmp(values[i], value) == 0)
            return true;
    return false;
}

static int check_unchanged(struct mount_options *running, const char *option)
{
    struct mount_options trial = {.settings = running->settings};
    int result = apply(&trial, option);
    bool is_unchanged = trial.fuse ? is_kernel_flag(option) || is_in_force(running, option)
                                   : are_the_same(&trial.settings, &running->settings);
    if (result > 0 && trial.watched_count > 0)
        is_unchanged = is_among(running->watched, running->watched_count, trial.watched[0]);
    if (result > 0 && trial.app_count > 0)
        is_unchanged = is_among(running->apps, running->app_count, trial.apps[0]);
    if (result > 0 && trial.secret_file)
        is_unchanged = is_among(&running->secret_file, 1, trial.secret_file);
    if (result > 0 && trial.ca_file)
        is_unchanged = is_among(&running->ca_file, 1, trial.ca_file);
    if (result > 0 && trial.event_log)
        is_unchanged = is_among(&running->event_log, 1, trial.event_log);
    mount_options_free(&trial);
    if (result < 0)
        return result;
    return is_unchanged ? 0
                        : refuse("a remount cannot set", option,
                                 ": it takes effect as the daemon starts, so unmount first");
}

int mount_options_check_remount(struct mount_options *options, const char *in_force)
{
    struct mount_options running = mount_options_default();
    running.is_sloppy = true; /* the daemon may be of another version */
    struct error_catch unread = {.visit = NULL};
    error_catch(&unread);
    int error = mount_options_add(&running, in_force);
    error_release(&unread);
    if (error)
        refuse("cannot read the options in force,", in_force, "");
    if (!error && options->taken)
        error = visit_each(&running, options->taken, check_unchanged);
    mount_options_free(&running);
    return error;
}
