/* `blockfs rows` on pickles that Python writes during the test. */
#include "tests/support/mount.h"

#define ROWS "blockfs rows blockmgr broadcast_1_python"

static void broadcast(const char *statements)
{
    write_file("make.py", text("import datetime, pickle, sys\n%s\n"
                               "sys.stdout.buffer.write(pickle.dumps(it, 5))\n",
                               statements));
    sh("mkdir -p blockmgr/00 && python3 make.py >blockmgr/00/broadcast_1_python");
}

static const char *shown(const char *statements)
{
    broadcast(statements);
    return sh(ROWS);
}

MountTest(rows_pickles, agree_with_python_in_every_protocol)
{
    assert_text(sh("python3 '" FIXTURES_DIR "/../support/pickle_oracle.py' 24"), "2500");
}

MountTest(rows_pickles, name_what_they_would_call_and_never_call_it)
{
    assert_text(shown("import os\nclass A:\n def __reduce__(_): return os.mkdir, ('ran',)\n"
                      "it = [A(), len, 1j]"),
                "[{\"@callable\":\"posix.mkdir\",\"@args\":[\"ran\"]},{\"@name\":\"builtins.len\"},"
                "{\"@callable\":\"builtins.complex\",\"@args\":[0.0,1.0]}]");
    sh("test ! -e ran");
}

MountTest(rows_pickles, spell_cycles_durations_and_names_that_jq_reads_alike)
{
    assert_text(
        shown("a = []; it = (a, datetime.timedelta(1, 2, 3), {'\\ud800': 1, '\\ud801': 2})\n"
              "a.append(it); a.append(a); it = a"),
        "[[{\"@cycle\":true},\"PT24H2.000003S\",{\"\\ud800\":1,\"\\ud801_2\":2}],"
        "{\"@cycle\":true}]");
}

MountTest(rows_pickles, refuse_to_repeat_without_end)
{
    broadcast("it = ['x' * 1000]\nfor _ in range(60): it = [it, it]");
    assert_contains(sh_fails(1, ROWS), "repeats its values too often");
}

MountTest(rows_pickles, withhold_a_task)
{
    broadcast("it = b'\\x80\\2cpyspark.cloudpickle.cloudpickle\\n_make_function\\nU\\3key\\x85R.'");
    assert_contains(sh_fails(1, ROWS), "Python task");
    assert_contains(sh(ROWS " --show-secrets"), "\"gAJj");
}
