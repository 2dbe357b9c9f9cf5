/*
 * Spark restarts from its newest offsets and the ones before them. It reads its newest commit to
 * see whether that batch finished, and if not, runs it again.
 */
#include "state/spark/snapshot.h"

#include "base/error.h"
#include "state/spark/position.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

/* ---- The query's id ---- */

static struct path identity_path_of(const char *folder)
{
    return path_of("%s/metadata", folder);
}

static void verify_identity(const char *folder, struct findings *findings)
{
    static const char uuid[] =
        "+([[:xdigit:]])-+([[:xdigit:]])-+([[:xdigit:]])-+([[:xdigit:]])-+([[:xdigit:]])";
    struct path path = identity_path_of(folder);
    if (!io_exists(path.text)) {
        findings_add(findings, SEVERITY_WARNING, "new_query_id",
                     "%s is missing, so Spark gives the query a new id, and a sink that goes by "
                     "the id may take a batch twice",
                     path.text);
        return;
    }
    struct builder text = {.start = NULL};
    json_auto_t *identity = NULL;
    if (file_read_verified(path.text, &text) == 0 &&
        json_object_parse(path.text, built(&text), &identity) == 0) {
        const char *id = json_string_value(json_object_get(identity, "id"));
        if (!id || strlen(id) > strlen("01234567-0123-0123-0123-0123456789ab") ||
            fnmatch(uuid, id, FNM_EXTMATCH) != 0)
            file_is_damaged(path.text, "it has no UUID as its id");
    }
    builder_free(&text);
}

/* ---- Sources ---- */

/* A source may write any text. Gives NULL unless that is a JSON object, as most are. */
static int parse_offset(const char *path, struct bytes line, json_t **object)
{
    *object = NULL;
    if (line.size == 0 || memchr(line.start, '\0', line.size))
        return file_is_damaged(path, "a source's line is blank, or has zero bytes");
    bool is_json = bytes_start_with(line, bytes_of("{\"")) || bytes_equal(line, bytes_of("{"));
    return is_json ? json_object_parse(path, line, object) : 0;
}

static int verify_offsets(const struct offsets *offsets)
{
    int error = 0;
    if (offsets->sources.size == 0)
        return file_is_damaged(offsets->path.text, "it has no source's line");
    for (struct bytes rest = offsets->sources; rest.size > 0 && !error;) {
        json_auto_t *offset = NULL;
        error = parse_offset(offsets->path.text, take_line(&rest), &offset);
    }
    return error;
}

/* The place in its log if the line is that of a source of files, and otherwise -1. */
static int64_t log_offset_in(const struct offsets *offsets, struct bytes line)
{
    json_auto_t *offset = NULL;
    json_int_t number = -1;
    if (parse_offset(offsets->path.text, line, &offset) == 0 &&
        json_unpack(offset, "{sI!}", "logOffset", &number) == 0)
        return number;
    return -1;
}

static void compare_sources(const struct offsets *earlier, const struct offsets *newest)
{
    size_t counts[] = {offsets_source_count(earlier), offsets_source_count(newest)};
    if (counts[0] != counts[1]) {
        error_explain(-EIO, "%s or %s is damaged: one has %zu sources, and the other %zu",
                      earlier->path.text, newest->path.text, counts[0], counts[1]);
        return;
    }
    for (struct bytes before = earlier->sources, after = newest->sources; after.size > 0;) {
        struct bytes lines[] = {take_line(&before), take_line(&after)};
        bool is_started =
            !bytes_equal(lines[0], bytes_of("-")) && !bytes_equal(lines[1], bytes_of("-"));
        if (is_started &&
            (log_offset_in(earlier, lines[0]) < 0) != (log_offset_in(newest, lines[1]) < 0))
            error_explain(-EIO, "%s or %s is damaged: a source's line is of another kind in each",
                          earlier->path.text, newest->path.text);
    }
}

static struct path source_folder(const char *checkpoint, size_t source)
{
    return path_of("%s/sources/%zu", checkpoint, source);
}

/* Once a batch has finished, only one trigger makes Spark read them. */
static void warn_of_initial_offsets(const char *folder, struct findings *findings)
{
    struct error_catch damage = {.visit = NULL};
    error_catch(&damage);
    int error = source_start_verify(folder, true);
    error_release(&damage);
    if (error == -EIO)
        findings_add(findings, SEVERITY_WARNING, "initial_offsets",
                     "%s; a source of Kafka needs it only with Trigger.AvailableNow",
                     damage.first.cause);
    else if (error)
        error_explain(error, "%s", damage.first.cause);
}

static bool is_number(struct bytes line)
{
    size_t digits = 0;
    while (digits < line.size && isdigit(line.start[digits]))
        digits++;
    return digits == line.size;
}

/* The form of a source's offset is all that tells its kind. */
static void verify_source(const char *folder, const struct offsets *offsets, struct bytes line,
                          bool is_first_batch, struct findings *findings)
{
    json_auto_t *offset = NULL;
    parse_offset(offsets->path.text, line, &offset);
    int64_t number = log_offset_in(offsets, line);
    bool is_kafka = offset_is_by_partition(offset);
    if (number >= 0 || (bytes_equal(line, bytes_of("-")) && file_source_has_log(folder)))
        file_source_verify(folder, number, NULL);
    else if (is_kafka && !is_first_batch)
        warn_of_initial_offsets(folder, findings);
    else if (is_kafka || is_number(line))
        source_start_verify(folder, is_kafka);
}

/*
 * How many sources, from the first, are sure to have the folder of their own number. A source that
 * the query uses twice has two equal lines and one folder. So after a repeated line, that holds
 * only if there is a folder for each.
 */
static size_t sure_source_count(const char *folder, const struct offsets *offsets)
{
    size_t count = offsets_source_count(offsets);
    if (io_exists(source_folder(folder, count - 1).text))
        return count;
    json_auto_t *seen = json_object();
    struct bytes rest = offsets->sources;
    for (size_t i = 0; i < count; i++) {
        struct bytes line = take_line(&rest);
        json_object_setn_new_nocheck(seen, (const char *)line.start, line.size, json_null());
        if (json_object_size(seen) <= i)
            return i;
    }
    return count;
}

static void verify_sources(const char *folder, const struct offsets *offsets, int64_t batch,
                           struct findings *findings)
{
    bool is_first_batch = batch == 0 && !io_exists(log_path_of(folder, "commits", 0).text);
    struct bytes rest = offsets->sources;
    for (size_t i = 0, count = sure_source_count(folder, offsets); i < count; i++)
        verify_source(source_folder(folder, i).text, offsets, take_line(&rest), is_first_batch,
                      findings);
}

static void want_sources(struct fetch *fetch, const char *folder, const struct offsets *offsets)
{
    struct bytes rest = offsets->sources;
    for (size_t i = 0, count = sure_source_count(folder, offsets); i < count; i++) {
        struct path source = source_folder(folder, i);
        int64_t number = log_offset_in(offsets, take_line(&rest));
        if (number >= 0)
            file_source_verify(source.text, number, fetch);
        else
            want_verified(fetch, path_of("%s/0", source.text).text);
    }
}

/* ---- The logs ---- */

/* A query that tracks its progress asynchronously skips batches in both logs, and keeps no state.
 */
static bool may_be_skipped(const char *folder, int64_t number, bool has_state)
{
    return !has_state && !io_exists(log_path_of(folder, "offsets", number).text) &&
           !io_exists(log_path_of(folder, "commits", number).text);
}

static void verify_earlier(const char *folder, int64_t number, const struct offsets *newest)
{
    struct offsets earlier;
    if (offsets_read(folder, number, &earlier) == 0 && verify_offsets(&earlier) == 0 && newest)
        compare_sources(&earlier, newest);
    offsets_free(&earlier);
}

static void verify_both_offsets(const char *folder, int64_t number, bool has_state,
                                struct state_settings *settings, struct findings *findings)
{
    struct offsets newest;
    bool is_whole = offsets_read(folder, number, &newest) == 0 && verify_offsets(&newest) == 0;
    /* Continuous processing writes no settings, and keeps no state. */
    if (is_whole && !newest.header && has_state)
        file_is_damaged(newest.path.text, "its line of settings is blank");
    else if (is_whole)
        offsets_settings(&newest, settings);
    if (number > 0 && may_be_skipped(folder, number - 1, has_state))
        findings_add(findings, SEVERITY_WARNING, "batches_skipped",
                     "%s is missing, so the query restarts only with asyncProgressTrackingEnabled",
                     log_path_of(folder, "offsets", number - 1).text);
    else if (number > 0)
        verify_earlier(folder, number - 1, is_whole ? &newest : NULL);
    if (is_whole)
        verify_sources(folder, &newest, number, findings);
    offsets_free(&newest);
}

static bool find_commit(const struct batch *batch, struct path *path)
{
    int64_t number = newest_in(path_of("%s/commits", batch->folder.text).text, batch->number);
    *path = log_path_of(batch->folder.text, "commits", number);
    return number >= 0;
}

static void verify_commit(const struct batch *batch)
{
    json_auto_t *commit = NULL;
    struct path path;
    if (find_commit(batch, &path) && sums_verify(path.text) == 0)
        commit_read(path.text, &commit);
}

static int64_t newest_offsets(const struct batch *batch)
{
    const char *folder = batch->folder.text;
    bool is_last = batch_last(folder) == batch->number;
    return newest_in(path_of("%s/offsets", folder).text, is_last ? INT64_MAX : batch->number + 1);
}

void restart_want(struct fetch *fetch, const struct batch *batch)
{
    const char *folder = batch->folder.text;
    int64_t newest = newest_offsets(batch);
    struct offsets offsets = {.header = NULL};
    struct path commit;
    want_verified(fetch, identity_path_of(folder).text);
    if (find_commit(batch, &commit))
        want_verified(fetch, commit.text);
    if (newest > 0)
        want_required(fetch, log_path_of(folder, "offsets", newest - 1).text);
    if (want_verified(fetch, log_path_of(folder, "offsets", newest).text) &&
        offsets_read(folder, newest, &offsets) == 0)
        want_sources(fetch, folder, &offsets);
    offsets_free(&offsets);
}

struct state_settings restart_verify(const struct batch *batch, bool has_state,
                                     struct findings *findings)
{
    const char *folder = batch->folder.text;
    bool is_last = batch_last(folder) == batch->number;
    struct state_settings settings = batch->settings;
    verify_both_offsets(folder, newest_offsets(batch), has_state, &settings, findings);
    verify_commit(batch);
    verify_identity(folder, findings);
    return is_last ? settings : batch->settings;
}

static void want_first_batch(struct fetch *fetch, const void *folder)
{
    restart_want(fetch,
                 &(struct batch){.folder = path_of("%s", (const char *)folder), .number = -1});
}

bool restart_verify_first_batch(const char *folder, struct findings *findings)
{
    struct state_settings settings;
    if (newest_in(path_of("%s/offsets", folder).text, INT64_MAX) != 0)
        return false;
    if (fetch_in_rounds(folder, want_first_batch, folder) < 0)
        return true;
    findings_add(findings, SEVERITY_WARNING, "first_batch",
                 "%s has finished no batch, so Spark runs batch 0 again, from empty state", folder);
    verify_both_offsets(folder, 0, io_exists(path_of("%s/state", folder).text), &settings,
                        findings);
    verify_identity(folder, findings);
    return true;
}
