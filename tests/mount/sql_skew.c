/* blockfs skew --keys and --events, on what Spark wrote and on shuffles made to mislead. */
#include "spark/rows/row_kind.h"
#include "spark/sql/hash.h"
#include "tests/mount/cli_rows.h"
#include "tests/mount/sql_samples.h"
#include "tests/support/dice.h"
#include "tests/support/watching.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#define SKEW "blockfs skew --json "

MountTest(keys, are_found_without_a_schema)
{
    assert_text(fields_of(sh(SKEW "--keys " SQL_BLOCKS " | jq -sc 'sort_by(.shuffle)[]'"),
                          "key_columns key_types key_types_inferred"),
                "[1] [\"STRING\"] true\n[0] [\"STRING\"] true\n[2, 1] [\"INT\", \"INT\"] true\n"
                "null null true\n[0] [\"BIGINT\"] true");
    assert_contains(
        sh(SKEW "--keys --shuffle 2 " SQL_BLOCKS),
        "\"hot_keys\":[{\"reducer\":3,\"key\":[19782,null],\"rows\":1200,\"bytes\":81600,");
    assert_contains(sh("blockfs skew --keys --shuffle 2 " SQL_BLOCKS),
                    "_c2 = 19782 (or \"2024-02-29\" as a DATE), _c1 = null");
    assert_contains(sh("blockfs skew --keys --shuffle 3 " SQL_BLOCKS),
                    "no key: no choice of columns");
}

MountTest(keys, are_typed_by_a_schema)
{
    const char *out = sh(SKEW "--keys --shuffle 2 " SCHEMA_OF(2) " " SQL_BLOCKS);
    assert_text(fields_of(out, "key_types key_types_inferred"), "[\"DATE\", \"INT\"] false");
    assert_contains(out, "\"key\":[\"2024-02-29\",null],\"rows\":1200");
    assert_contains(sh_fails(1, SKEW "--keys --shuffle 0 " SCHEMA_OF(2) " " SQL_BLOCKS),
                    "does not fit");
    assert_contains(sh_fails(2, SKEW "--keys " SCHEMA_OF(2) " " SQL_BLOCKS), "needs --shuffle");
}

MountTest(keys, and_rows_come_from_the_maps_that_have_data)
{
    sh("mkdir d; cp " SQL_BLOCKS "/*/shuffle_2_* d; rm d/*_7_0.data");
    const char *out = sh(SKEW "--keys d");
    assert_text(fields_of(out, "maps maps_without_data key_columns"), "3 1 [2, 1]");
    assert_contains(out, "\"rows\":800,");
    assert_contains(sh("blockfs skew --keys d"), "the rows of 1 of the maps are not counted");
    assert_text(sh_fails(1, "blockfs rows " SCHEMA_OF(2) " --shuffle 2 d > out"),
                "blockfs: shuffle 2: rows are missing, since 1 map has no data file");
    assert_number(sh_number("wc -l < out"), 1000);
    sh("rm d/*.data");
    assert_text(fields_of(sh(SKEW "--keys d"), "maps_without_data no_key"),
                "3 the data files are missing");
}

MountTest(keys, and_rows_name_the_limit_where_only_indexes_are_kept)
{
    sh("mkdir -p spark/blockmgr-a; cp " SQL_BLOCKS "/*/shuffle_2_*.index spark/blockmgr-a");
    watch_new("spark", "inotify", "keep=1h");
    watch_await_links("spark", 3);
    sh("rm spark/blockmgr-a/*");
    sh_eventually(SKEW "--keys mnt | jq -r .no_key | grep keep_max=");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 2 mnt"), "keep_max=");
}

MountTest(keys, are_not_sought_in_other_blocks)
{
    assert_contains(sh_fails(1, SKEW "--keys " ENCRYPTED), "encrypted");
}

enum {
    REDUCERS = 8,
    COLUMNS = 3
};

/* One uncompressed map, with columns of BIGINT. The hash is checked against Spark's above. */
struct shuffle {
    struct builder segments[REDUCERS];
};

static uint32_t reducer_of(uint64_t key)
{
    uint32_t hash = SQL_HASH_SEED;
    sql_hash_value(&(struct sql_type){.kind = SQL_BIGINT}, &(struct sql_value){.word = key}, &hash);
    return sql_partition(hash, REDUCERS);
}

static void add_row(struct shuffle *shuffle, uint32_t reducer, const uint64_t values[COLUMNS])
{
    struct builder *segment = &shuffle->segments[reducer];
    put_big_endian(segment, sql_fixed_size(COLUMNS), 4);
    put_big_endian(segment, 0, 8);
    for (size_t i = 0; i < COLUMNS; i++)
        put_bytes(segment, &(uint64_t){htole64(values[i])}, 8);
}

static void write_map(struct shuffle *shuffle, int map)
{
    FILE *data = fopen(text("shuffle_0_%d_0.data", map), "w");
    FILE *index = fopen(text("shuffle_0_%d_0.index", map), "w");
    cr_assert(data && index);
    for (size_t reducer = 0; reducer <= REDUCERS; reducer++) {
        fwrite(&(uint64_t){htobe64((uint64_t)ftell(data))}, 8, 1, index);
        if (reducer == REDUCERS || shuffle->segments[reducer].size == 0)
            continue;
        fwrite(shuffle->segments[reducer].start, 1, shuffle->segments[reducer].size, data);
        builder_free(&shuffle->segments[reducer]);
    }
    must(fclose(data));
    must(fclose(index));
}

/* The first key above `key` in that reducer. */
static uint64_t next_in(uint32_t reducer, uint64_t key)
{
    while (reducer_of(++key) != reducer)
        continue;
    return key;
}

MountTest(keys, are_confirmed_on_every_row_of_a_hot_reducer)
{
    struct shuffle shuffle = {0};
    for (uint64_t i = 0; i < 9000; i++) {
        uint64_t key = i < 1000 ? i : 7;
        uint64_t twin = i == 8990 ? next_in((reducer_of(7) + 1) % REDUCERS, 0) : key;
        add_row(&shuffle, reducer_of(key), (uint64_t[]){twin, key, 1});
    }
    write_map(&shuffle, 0);
    const char *out = sh(SKEW "--keys .");
    assert_text(fields_of(out, "key_columns equal_columns"), "[1] null");
    assert_contains(out, "\"key\":[7],\"rows\":8001,");
}

static void write_one_row(int map, uint64_t value)
{
    struct shuffle shuffle = {0};
    add_row(&shuffle, 0, (uint64_t[]){value, 1, 1});
    write_map(&shuffle, map);
}

#define ROWS_NOTES "blockfs rows --schema 'a long, b long, c long' --shuffle 0 . 2>&1 > /dev/null"

MountTest(rows, mention_equal_maps_only_across_a_gap)
{
    write_one_row(0, 7);
    write_one_row(1, 7);
    assert_text(sh(ROWS_NOTES), "");
    write_one_row(3, 8);
    assert_text(sh(ROWS_NOTES), "");
    write_one_row(3, 7);
    assert_contains(sh(ROWS_NOTES), "maps 1 and 3 have the same rows");
    sh("rm *_3_0.data; "
       "blockfs rows --shuffle 0 --reducer 1 .");
}

MountTest(keys, are_not_named_where_chance_could_explain_them)
{
    struct shuffle shuffle = {0};
    for (uint64_t i = 0; i < 500; i++)
        add_row(&shuffle, reducer_of(1), (uint64_t[]){i, i * i, 1});
    write_map(&shuffle, 0);
    assert_contains(fields_of(sh(SKEW "--keys ."), "key_columns no_key"),
                    "null there are too few keys");
}

/* Only the hot key is no text, and it comes last. */
MountTest(keys, take_the_type_that_the_hot_key_needs)
{
    struct shuffle shuffle = {0};
    for (uint64_t n = 0; n < 9000; n++) {
        char key[8] = "\xff\xfe-hot-";
        if (n < 4000)
            snprintf(key, sizeof key, "k%06d", (int)n);
        uint32_t hash = SQL_HASH_SEED;
        sql_hash_value(&(struct sql_type){.kind = SQL_STRING},
                       &(struct sql_value){.bytes = bytes_of(key)}, &hash);
        struct builder *segment = &shuffle.segments[sql_partition(hash, REDUCERS)];
        put_big_endian(segment, 24, 4);
        put_bytes(segment, (uint64_t[]){0, htole64(UINT64_C(16) << 32 | 7)}, 16);
        put_bytes(segment, key, sizeof key);
    }
    write_map(&shuffle, 0);
    assert_contains(sh(SKEW "--keys ."), "\"key\":[\"fffe2d686f742d\"],\"rows\":5000,");
}

/* Each key is the one column of its row, and ends in a number that is 7 in most rows. */
MountTest(keys, are_found_in_a_struct_or_an_array)
{
    static const struct {
        const char *type, *hot;
        uint64_t words[2];
    } cases[] = {
        {"STRUCT<_c0: BIGINT, _c1: BIGINT>", "{\"_c0\":5,\"_c1\":7}", {0, 5}},
        {"STRUCT<_c0: INT, _c1: BIGINT>", "{\"_c0\":5,\"_c1\":7}", {0, 5}},
        {"STRUCT<_c0: INT, _c1: INT>", "{\"_c0\":5,\"_c1\":7}", {0, 5}},
        {"ARRAY<BIGINT>", "[7]", {1, 0}},
        {"ARRAY<INT>", "[7,0]", {2, 0}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct shuffle shuffle = {0};
        struct row_format format = {.schema = NULL};
        must(row_format_parse(&format, bytes_of(text("k %s", cases[i].type))));
        for (uint64_t n = 0; n < 2000; n++) {
            uint64_t row[] = {0, htole64(UINT64_C(16) << 32 | 24), htole64(cases[i].words[0]),
                              htole64(cases[i].words[1]), htole64(n < 300 ? n : 7)};
            uint32_t hash = SQL_HASH_SEED;
            struct sql_value whole = {.bytes = {(uint8_t *)row, sizeof row}};
            cr_assert(sql_hash_value(format.schema, &whole, &hash));
            struct builder *segment = &shuffle.segments[sql_partition(hash, REDUCERS)];
            put_big_endian(segment, sizeof row, 4);
            put_bytes(segment, row, sizeof row);
        }
        arena_free(&format.arena);
        write_map(&shuffle, 0);
        const char *out = sh(SKEW "--keys .");
        assert_contains(out, text("\"key_types\":[\"%s\"]", cases[i].type));
        assert_contains(out, text("\"key\":[%s],\"rows\":1701,", cases[i].hot));
    }
}

/* The frequent keys come last, where no sample looks, and lie just above and below 1%. */
MountTest(keys, are_counted_exactly_wherever_they_lie)
{
    enum {
        ROWS = 60000,
        KEYS = 30
    };
    struct shuffle shuffle = {0};
    uint64_t keys[KEYS];
    size_t counts[KEYS];
    size_t rare = ROWS;
    uint64_t key = dice_size(1, 1000000);
    for (size_t i = 0; i < KEYS; i++) {
        keys[i] = key = next_in(0, key);
        rare -= counts[i] = i < 4 ? ROWS / 100 - 2 + i : dice_size(1, ROWS / 50);
    }
    for (int map = 0; map < 3; map++) {
        for (uint64_t i = 0; i < 300; i++)
            add_row(&shuffle, 1 + i % 7, (uint64_t[]){i, 0, next_in(1 + i % 7, 50 * i)});
        for (size_t i = (size_t)map; i < rare; i += 3)
            add_row(&shuffle, 0, (uint64_t[]){i, 0, key = next_in(0, key)});
        for (size_t i = 0; i < KEYS; i++)
            for (size_t row = (size_t)map; row < counts[i]; row += 3)
                add_row(&shuffle, 0, (uint64_t[]){row, 0, keys[i]});
        write_map(&shuffle, map);
    }
    const char *out = sh(SKEW "--keys .");
    for (size_t i = 0; i < KEYS; i++) {
        const char *start = text("\"key\":[%lu],", keys[i]);
        holds(counts[i] < ROWS / 100 ? !strstr(out, start)
                                     : strstr(out, text("%s\"rows\":%zu,\"bytes\":%zu,", start,
                                                        counts[i], 36 * counts[i])) != NULL);
    }
}

#define QUERY_FIELDS "stage query app_name partitioning columns"
#define BY_DAY "5 by day reports hashpartitioning(day, region, 16) [\"note\", \"region\", \"day\"]"

static const char *query_by(const char *log)
{
    return fields_of(sh(SKEW "--shuffle 2 --events %s " SQL_BLOCKS, log), QUERY_FIELDS);
}

static void unpack_log(void)
{
    sh("cp " SQL_EVENTS "/*/events_1_* rdd_0_0; blockfs cat -d rdd_0_0 > log; rm rdd_0_0");
}

MountTest(events, are_read_in_every_form)
{
    unpack_log();
    sh("mkdir -p many/eventlog_v2_a; split -n l/12 -d log; touch "
       "many/eventlog_v2_a/appstatus_a.inprogress;"
       "for i in {0..11}; do mv x$(printf %%02d $i) many/eventlog_v2_a/events_$((i + 1))_a; done;"
       "echo notes > many/README; sed 's/Bytes Written\":/&1/; s/local-/other-/' log > many/other;"
       "(printf '\\357\\273\\277'; sed 's/$/\\r/; s/\\([a-zA-Z]\"\\):/\\1 : /g' log) > edited;"
       "head -c -20000 log > log.inprogress; head -c -9 " SQL_EVENTS
       "/*/events_1_* > log.zstd.inprogress");
    const char *logs[] = {SQL_EVENTS, SQL_EVENTS "/*",      SQL_EVENTS "/*/events_1_*",
                          "log",      "many/eventlog_v2_a", "many",
                          "edited",   "log.inprogress",     "log.zstd.inprogress"};
    for (size_t i = 0; i < sizeof logs / sizeof *logs; i++)
        assert_text(query_by(logs[i]), BY_DAY);
}

MountTest(events, stay_text)
{
    unpack_log();
    sh("sed -i 's/\"by day\"/\"<a>\\\\u001b[2J\\\\u009b\\\\u202e\\\\n\"/; "
       "s/region#/\\\\u001b\\&#/g' log");
    const char *command = "blockfs skew --keys --svg out.svg --shuffle 2 --events log " SQL_BLOCKS;
    const char *outputs[] = {sh("%s", command), sh("%s --json", command), read_file("out.svg")};
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        assert_contains(outputs[i], "[2J");
        cr_assert(!strchr(outputs[i], '\x1b') && !strstr(outputs[i], "\xc2\x9b"), "%s", outputs[i]);
    }
    cr_assert_not(strstr(outputs[2], "<a>"));
    assert_contains(outputs[0], "\\u202E");
    assert_contains(outputs[2], "\\u202E");
}

MountTest(events, leave_room_after_a_long_description)
{
    unpack_log();
    sh("sed -i \"s/by day/$(printf 'select %%.0s' {1..90})/\" log");
    const char *out = sh("blockfs skew --svg out.svg --shuffle 2 --events log " SQL_BLOCKS);
    assert_contains(out, "...\": hashpartitioning(day, region, 16)\n");
    assert_contains(read_file("out.svg"), "...\": hashpartitioning(day, region, 16)<title>");
}

MountTest(events, count_a_recomputed_map_once)
{
    unpack_log();
    sh("mkdir d; cp " SQL_BLOCKS
       "/*/shuffle_2_* d; for end in data index; do cp d/shuffle_2_{7,900}_0.$end; done;"
       "grep '\"Task ID\":7,' log | sed 's/\"Task ID\":7,\"Index\":1/\"Task ID\":900,\"Index\":0/' "
       "> again; cat again >> log");
    assert_contains(sh_fails(1, SKEW "d > out"), "map 900 seems to be map 7 computed again");
    assert_text(fields_of(sh("cat out"), "maps may_repeat_maps"), "4 true");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 2 d > out"), "map 900 seems to be map 7");
    assert_number(sh_number("wc -l < out"), 2000);
    const char *out = sh(SKEW "--keys --events log d");
    assert_text(fields_of(out, "maps may_repeat_maps replaced_maps"), "3 false [7]");
    assert_contains(out, "\"rows\":1200,");

    /* Spark computes a map again because something is wrong with its files. */
    const char *harms[] = {"true", "truncate -s 16 d/*_7_0.index", "rm d/*_7_0.index"};
    for (size_t i = 0; i < sizeof harms / sizeof *harms; i++)
        sh("%s; blockfs rows --events log --shuffle 2 d > out; cmp <(sort out) <(blockfs rows "
           "--events " SQL_EVENTS " --shuffle 2 " SQL_BLOCKS " | sort)",
           harms[i]);
}

MountTest(events, of_another_run_are_told_by_any_shuffle)
{
    unpack_log();
    sh("mkdir logs; cp log logs/right; cp -r " SQL_BLOCKS " d;"
       "sed '/\"Task ID\":7,/s/Bytes Written\":/&1/; s/local-/other-/' log > logs/twin;"
       "grep -Ev '\"Task ID\":([6-9]|[0-9]{2,}),' log > shorter");
    assert_contains(sh_fails(1, SKEW "--shuffle 0 --events logs/twin d"), "1 of the maps are not");
    assert_contains(sh_fails(1, SKEW "--shuffle 0 --events shorter d"), "it ended before");
    assert_text(fields_of(sh(SKEW "--shuffle 0 --events logs d"), "query"), "daily report");
    sh("sed -i '/\"Task ID\":7,/s/Disk Bytes Spilled\":0/Disk Bytes Spilled\":1/' logs/twin");
    assert_text(fields_of(sh(SKEW "--shuffle 0 --events logs/twin d"), "query"), "daily report");
}

/* With an id, or with only the sizes of its maps to go by, each application opens few logs. */
MountTest(events, in_a_folder_are_not_all_read_for_each_application)
{
    unpack_log();
    sh("mkdir logs; for i in {10..29}; do app=application_1700000000000_00$i; size=$((1000 + i));"
       "  sed -E \"s/local-[0-9]+/$app/; s/by day/run $i/; s/(Bytes Written.:)[0-9]+/\\1$size/\" "
       "log > logs/$i;"
       "  mkdir -p named/$app/blockmgr-$i nameless/blockmgr-$i;"
       "  printf %%016X 0 $size | basenc -d --base16 | tee "
       "{named/$app,nameless}/blockmgr-$i/shuffle_2_7_0.index; done");
    const char *folders[] = {"named", "nameless"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        int events = inotify_init1(IN_NONBLOCK);
        must(inotify_add_watch(events, "logs", IN_OPEN));
        assert_text(sh(SKEW "--events logs %s | jq -r .query", folders[i]),
                    sh("printf 'run %%s\\n' {10..29}"));
        int size;
        must(ioctl(events, FIONREAD, &size));
        assert_between(size / (2 * (int)sizeof(struct inotify_event)), 20, 8 * 20);
        must(close(events));
    }
}

MountTest(events, of_several_applications_are_not_mixed)
{
    unpack_log();
    sh("mkdir logs; for i in 10 11; do mkdir -p d/blockmgr-$i;"
       "  sed -E \"s/local-/&$i/; s/(Bytes Written.:)[0-9]+/\\1$i/\" log > logs/$i;"
       "  printf %%016X 0 $i | basenc -d --base16 > d/blockmgr-$i/shuffle_2_7_0.index; done");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 2 --events logs d"),
                    "give the directories of one application");
    assert_contains(sh("blockfs skew d 2>&1"), "--one-app");
    assert_text(sh("blockfs skew --events logs d 2>&1 > out"), "");
}

MountTest(events, that_cannot_be_read_are_not_said_to_lack_tasks)
{
    require_root();
    unpack_log();
    sh("cp -r " SQL_BLOCKS " d; cp \"$(command -v blockfs)\" .; chmod -R a+rX .; chmod 600 log");
    assert_contains(sh_fails(1, AS_NOBODY "./blockfs skew --events log d > out"),
                    "Permission denied");
    cr_assert_null(strstr(read_file("out"), "does not have"));
}

MountTest(events, are_found_by_a_file_url)
{
    sh("cp -r " SQL_EVENTS " 'a b'");
    const char *urls[] = {"file:$PWD/a\\ b", "file://$PWD/a%20b/", "FILE://localhost$PWD/a%20b"};
    for (size_t i = 0; i < sizeof urls / sizeof *urls; i++)
        assert_text(query_by(urls[i]), BY_DAY);
}

MountTest(events, of_a_stream_name_the_columns)
{
    unpack_log();
    sh("sed -Ei 's/day#[0-9]+/&-T600000ms/g; s/(Arguments: [^[]*\\[plan_id=)/\\19/g' log");
    assert_text(query_by("log"), BY_DAY);
}

MountTest(events, of_another_application_are_refused)
{
    unpack_log();
    assert_contains(sh_fails(1, SKEW "--events log \"$SAMPLES/sql\""),
                    "the log of another application");
    sh("cp -r " SQL_BLOCKS " application_1700000000000_0002; mkdir two; cp log two/a; sed "
       "s/local-/other-/ log > two/b");
    assert_contains(sh_fails(1, SKEW "--events log application_1700000000000_0002"),
                    ", not application_1700000000000_0002");
    assert_contains(sh_fails(1, SKEW "--events two application_1700000000000_0002"),
                    "no log in two is that of application_1700000000000_0002");
    assert_contains(sh_fails(1, SKEW "--events two --shuffle 2 " SQL_BLOCKS),
                    "both two/a and two/b fit");
    sh("sed -i 's/other-[0-9]*/application_1700000000000_0002/' two/b");
    assert_text(
        fields_of(sh(SKEW "--events two --shuffle 2 application_1700000000000_0002"), QUERY_FIELDS),
        BY_DAY);
}

MountTest(events, name_what_is_wrong_with_a_log)
{
    unpack_log();
    sh("gzip -k log; mkdir empty packed; cp log.gz packed; tar cf packed/log.tar log; echo a > "
       "notes;"
       " sed 's/\"children\":/&&/' log > broken;"
       "(head -1 log; head -c 65M /dev/zero; echo; cat log) > long");
    static const char *const cases[][2] = {
        {"absent", "No such file"},
        {"empty", "found no event log"},
        {"notes", "is no Spark event log"},
        {"log.gz", "log.gz is packed with gzip; unpack it"},
        {"packed", "packed/log.tar is packed with tar"},
        {"ftp://namenode/logs", "blockfs reads paths, and URLs of"},
        {"/dev/null", "no regular file"},
        {"broken", "is damaged"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(sh_fails(1, SKEW "--events %s " SQL_BLOCKS, cases[i][0]), cases[i][1]);
    assert_contains(sh(SKEW "--events long " SQL_BLOCKS " 2>&1"),
                    "beyond the limit of 64 MiB are passed over: 1");
    assert_text(query_by("long"), BY_DAY);
}

MountTest(events, fit_an_application_on_a_watched_disk)
{
    const char *app = sh("basename " SQL_EVENTS "/* | cut -d_ -f3");
    sh("mkdir spark; cp -r " SQL_BLOCKS
       " spark/blockmgr-a; setfattr -n user.blockfs.app -v %s spark/blockmgr-a",
       app);
    mount_new("mnt", text("watch=%s", scratch_path("spark")));
    assert_contains(sh("blockfs skew --keys --events " SQL_EVENTS " mnt/views/apps/%s", app),
                    "customer = \"ACME <Corp.>\" has 1,200 rows");
    must(set_attribute("mnt/views/rows/blockmgr-a/2", "schema",
                       "note string, region int, day date"));
    sh("cat mnt/views/rows/blockmgr-a/2/3/* | cmp - <(blockfs rows " SCHEMA_OF(
           2) " --shuffle 2 --reducer 3 mnt/views/apps/%s)",
       app);
}
