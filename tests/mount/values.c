/* blockfs rows and views/json on cached blocks, broadcasts and RDDs, against Spark's own answers.
 */
#include "tests/support/dice.h"
#include "tests/support/mount.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>

#define VALUES "\"$SAMPLES-values\""
#define SAME_ROWS "python3 -B \"$SAMPLES/../../support/same_rows.py\" " VALUES

/* An entry of a sample's truth.json or refused.json. The fixtures' README describes them. */
struct entry {
    const char *sample, *block, *kind, *secret;
    const char *folder;  /* as a word for a shell, like the next two */
    const char *schema;  /* the option, or "" */
    const char *source;  /* what makes rows print it */
    const char *shuffle; /* its number, or NULL */
    size_t rows;
};

static const char *field(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static struct entry entry_of(const char *sample, const json_t *object)
{
    struct entry entry = {sample, field(object, "block"), field(object, "kind"),
                          field(object, "secret"), .folder = text(VALUES "/%s/blockmgr", sample)};
    const char *ddl = field(object, "ddl");
    entry.schema = ddl ? text("--schema '%s'", ddl) : "";
    entry.shuffle = strstr(entry.block, "shuffle_") ? strchr(entry.block, '_') + 1 : NULL;
    entry.source = entry.shuffle ? text("--shuffle %s %s", entry.shuffle, entry.folder)
                                 : text("%s %s", entry.folder, entry.block);
    entry.rows = json_array_size(json_object_get(object, "rows"));
    return entry;
}

static void for_each_entry(const char *file, void (*check)(const struct entry *))
{
    glob_t found;
    assert_number(glob(text(FIXTURES_DIR "/spark-values/*/%s", file), 0, NULL, &found), 0);
    for (char **path = found.gl_pathv; *path; path++) {
        json_t *entries = json_load_file(*path, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
        cr_assert(json_array_size(entries) > 0, "%s", *path);
        const char *sample = basename(dirname(*path));
        for (size_t i = 0; i < json_array_size(entries); i++) {
            struct entry entry = entry_of(sample, json_array_get(entries, i));
            check(&entry);
        }
        json_decref(entries);
    }
    globfree(&found);
}

static void print_whole_and_limited(const struct entry *entry)
{
    size_t limit = dice_between(0, entry->rows + 1);
    const char *command = text("blockfs rows %s %s", entry->schema, entry->source);
    const char *path = text("%s/%s", entry->sample, entry->block);
    sh("mkdir -p %s; %s > %s", entry->sample, command, path);
    if (dice_between(0, 2) == 0)
        sh("%s --limit %zu | cmp - <(head -n %zu %s)", command, limit, limit, path);
}

static void print_rdd(const struct entry *entry)
{
    char *end;
    if (!strstr(entry->block, "rdd_"))
        return;
    long rdd = strtol(entry->block + strlen("rdd_"), &end, 10);
    if (strcmp(end, "_0") == 0)
        sh("blockfs rows %s --rdd %ld %s | cmp - <(cat %s/rdd_%ld_*)", entry->schema, rdd,
           entry->folder, entry->sample, rdd);
}

MountTest(values, equal_sparks_own)
{
    for_each_entry("truth.json", print_whole_and_limited);
    sh(SAME_ROWS " .");
    for_each_entry("truth.json", print_rdd);
}

static void import_samples(void)
{
    sh("for sample in " VALUES "/*/; do"
       "  blockfs import \"$sample/blockmgr\" mnt --manager $(basename \"$sample\"); done");
}

static const char *view_of(const struct entry *entry)
{
    return text("mnt/views/json/%.*s/%s/%s", (int)strcspn(entry->block, "_"), entry->block,
                entry->sample, entry->block);
}

/* Without a schema, the view has the columns that the command infers. */
static void compare_view(const struct entry *entry)
{
    if (entry->shuffle)
        sh("cmp <(sort %s_*.data) <(blockfs rows %s | sort)", view_of(entry), entry->source);
    else
        sh("blockfs rows %s | cmp - %s", entry->source, view_of(entry));
}

MountTest(values, view_equals_the_command)
{
    mount_new("mnt", "");
    import_samples();
    for_each_entry("truth.json", compare_view);
}

/* Base64 spells a text in three ways, by where it starts. Its ends depend on the neighbours. */
static const char *spellings_of(const char *secret)
{
    return sh("s=%s; echo $s; printf $s | basenc --base16;"
              "for skip in 0 1 2; do printf ${s:skip:27} | base64; done",
              secret);
}

static void check_refusal(const struct entry *entry)
{
    struct outcome refused = sh_try("blockfs rows %s", entry->source);
    assert_number(refused.status, 1);
    assert_text(refused.out, "");
    if (!entry->secret) {
        assert_contains(refused.err, "example."); /* the package of the user's class */
        return;
    }
    assert_contains(refused.err, entry->kind);
    assert_contains(refused.err, "--show-secrets");
    assert_text(sh("cat %s", view_of(entry)), text("{\"@withheld\":\"%s\"}", entry->kind));

    write_file("spellings", spellings_of(entry->secret));
    write_file("said", refused.err);
    sh("blockfs rows --show-secrets %s > all; grep -qiFf spellings all", entry->source);
    sh_fails(1, "grep -iFf spellings said daemon-log");
}

MountTest(values, that_hold_secrets_or_cannot_be_decoded_are_named)
{
    sh("ln -s '%s' daemon-log", mount_new("mnt", "")->log);
    import_samples();
    for_each_entry("refused.json", check_refusal);
}

/* Leaves the decoded bytes in a file of their own, so that no codec notices the harm first. */
static const char *copy_decoded(const struct entry *entry)
{
    const char *path = text("harmed/%s", entry->block);
    sh("rm -rf harmed; mkdir harmed; blockfs cat -d %s > %s", entry->source, path);
    return path;
}

static void flip_a_byte(const char *path)
{
    int fd = must(open(path, O_RDWR));
    off_t at = (off_t)dice_between(0, (size_t)stat_of(path).st_size - 1);
    uint8_t byte;
    must(pread(fd, &byte, 1, at));
    byte ^= (uint8_t)dice_between(1, UINT8_MAX);
    must(pwrite(fd, &byte, 1, at));
    must(close(fd));
}

/* The seed chooses a quarter of the blocks, to keep this quick. */
static void check_harm(const struct entry *entry)
{
    if (entry->shuffle || entry->rows == 0 || dice_between(0, 3) > 0)
        return;
    const char *path = copy_decoded(entry);
    const char *command = text("blockfs rows %s %s", entry->schema, path);
    const char *whole = sh("%s", command);
    size_t size = (size_t)stat_of(path).st_size;
    size_t kept = dice_between(size / 2, size - 2); /* Java's stream may end with a reset. */
    must(truncate(path, (off_t)kept));
    struct outcome cut = sh_try("%s", command);

    /* Nothing shows a cut between two objects, but a broadcast has only one. */
    bool may_pass = strstr(entry->block, "rdd_") && strlen(cut.out) < strlen(whole);
    cr_assert((cut.status == 1 && strstr(cut.err, "offset")) || (cut.status == 0 && may_pass),
              "%s, cut to %zu, gave %d: %s", entry->source, kept, cut.status, cut.err);
    cr_assert(strncmp(cut.out, whole, strlen(cut.out)) == 0, "%s, cut to %zu, gave other rows",
              entry->source, kept);

    flip_a_byte(copy_decoded(entry));
    struct outcome flipped = sh_try("%s >> flipped", command);
    cr_assert(flipped.status == 0 || (flipped.status == 1 && flipped.err[0]),
              "%s with seed %lu gave %d: %s", entry->source, dice_seed(), flipped.status,
              flipped.err);
}

MountTest(values, that_are_cut_or_damaged_give_an_error_or_json)
{
    for_each_entry("truth.json", check_harm);
    sh("test -s flipped; python3 -c 'import json\n"
       "for line in open(\"flipped\", \"rb\"): json.loads(line.decode())'");
}

/* The later pieces are opened only while the value is read, long after the first. */
MountTest(values, of_a_broadcast_come_from_many_pieces)
{
    sh("mkdir pieces; seq -s , 200000 | tr -d '\\n' > value;"
       "(printf ACED00057C%%016X $(wc -c < value) | basenc -d --base16; cat value) | split -db 64K "
       "- p;"
       "n=0; for piece in p??; do mv $piece pieces/broadcast_1_piece$((n++)); done;"
       "blockfs rows pieces broadcast_1 | jq -j . | cmp - value");
}

/* Managers "a" and "b" get partitions of RDD 1, from the two of a sample's RDD. */
#define PARTITION(number) VALUES "/4.1-java-objects/blockmgr/*/rdd_16_" #number

MountTest(values, of_an_rdd_come_once_and_in_order_from_two_managers)
{
    sh("mkdir -p blockmgr-{a,b}/00; blockfs rows " PARTITION(0) " > 0; blockfs rows " PARTITION(
        1) " > 1;"
           "cp " PARTITION(0) " blockmgr-b/00/rdd_1_0; cp " PARTITION(
               1) " blockmgr-a/00/rdd_1_1;"
                  "cp " PARTITION(1) " blockmgr-b/00/rdd_1_1; cp " PARTITION(
                      1) " blockmgr-a/00/rdd_11_2");
    assert_text(sh("blockfs rows --rdd 1 blockmgr-a blockmgr-b 2>&1"), sh("cat 0 1"));
    assert_text(sh("blockfs rows --rdd 1 --limit 11 ."), sh("cat 0; head -3 1"));
    assert_contains(sh_fails(1, "blockfs rows --rdd 2 ."), "RDD 2");

    sh("cp " PARTITION(0) " blockmgr-a/00/rdd_1_10; cp " PARTITION(1) " blockmgr-a/00/rdd_1_2");
    struct outcome with_gap = sh_try("blockfs rows --rdd 1 .");
    assert_number(with_gap.status, 0);
    assert_text(with_gap.out, sh("cat 0 1 1 0"));
    assert_contains(with_gap.err, "7 of its partitions 0 to 10 are not in these directories");
}

MountTest(values, of_two_applications_are_not_mixed)
{
    sh("mkdir -p blockmgr-{a,b}/00; cp " PARTITION(0) " blockmgr-a/00/rdd_1_0;"
                                                      "cp " PARTITION(1) " blockmgr-b/00/rdd_1_0");
    struct outcome same_name = sh_try("blockfs rows --rdd 1 .");
    assert_number(same_name.status, 1);
    assert_text(same_name.out, "");
    assert_contains(same_name.err, "application");

    sh("rm blockmgr-b/00/*; cp " VALUES "/4.1-java-types/blockmgr/*/rdd_4_1 blockmgr-b/00/rdd_1_1");
    assert_contains(sh_fails(1, "blockfs rows --rdd 1 ."), "application");

    mount_new("mnt", "");
    sh("cp " PARTITION(1) " blockmgr-b/00/rdd_1_1; cp -r blockmgr-? mnt/local");
    must(set_attribute("mnt/local/blockmgr-a", "app", "first"));
    must(set_attribute("mnt/local/blockmgr-b", "app", "second"));
    assert_contains(sh_fails(1, "blockfs rows --rdd 1 mnt"), "both first and second");
    assert_number(sh_number("blockfs rows --rdd 1 mnt/views/apps/first | wc -l"), 8);
    must(set_attribute("mnt/local/blockmgr-b", "app", "first"));
    assert_number(sh_number("blockfs rows --rdd 1 mnt | wc -l"), 16);
}
