/* A folder that changes after gc has looked through it, while it is being removed. */
#include "base/error.h"
#include "spark/managers/confined_walk.h"
#include "spark/managers/survey.h"
#include "tests/support/watching.h"

#include <fcntl.h>
#include <unistd.h>

/* The change comes after the survey, and leaves the top as it was, so that the removal begins. */
static int remove_after(const char *change)
{
    sh(WITH_PUT "rm -rf job; put job/a/b/old x; put outside/file x;"
                "find job outside -exec touch -d '2 hours ago' {} +");
    struct survey survey = {scratch_path("job"), must(open(".", O_PATH)),
                            must(open("job", O_RDONLY)), .folder = {0}};
    assert_number(walk_stat(survey.fd, &survey.folder), 0);
    survey_take(&survey);
    sh("%s", change);
    struct sweep_totals removed = {0, 0};
    struct error_catch expected = {.visit = NULL};
    error_catch(&expected);
    int error = survey_remove(&survey, &removed);
    error_release(&expected);
    must(close(survey.fd));
    must(close(survey.parent));
    return error;
}

MountTest(gc_changes, a_write_stops_the_removal)
{
    assert_number(remove_after("echo more >> job/a/b/old"), -EBUSY);
    sh("grep more job/a/b/old");
    assert_number(remove_after("echo new > job/a/b/new"), -EBUSY);
    assert_text(sh("ls job/a/b"), "new\nold");
}

MountTest(gc_changes, a_link_that_is_swapped_in_is_not_followed)
{
    assert_number(remove_after("rm -r job/a/b; ln -s ../../outside job/a/b;"
                               "touch -h -r job job/a/b job/a"),
                  0);
    assert_text(sh("test ! -e job; ls outside"), "file");
}

MountTest(gc_changes, a_folder_that_takes_its_name_is_not_emptied)
{
    assert_number(remove_after("mv job moved; cp -a outside job"), -ENOTEMPTY);
    assert_text(sh("ls job"), "file");
}

MountTest(gc_changes, a_new_mount_or_another_users_folder_stops_the_removal)
{
    require_root();
    require_mounts();
    assert_number(remove_after("chown nobody job/a/b"), -EBUSY);
    assert_text(sh("ls job/a/b"), "old");
    assert_number(remove_after("mount --bind outside job/a/b"), -EBUSY);
    assert_text(sh("ls outside"), "file");
}
