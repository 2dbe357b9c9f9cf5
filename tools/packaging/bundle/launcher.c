/*
 * Starts a program of the bundle with the bundle's own loader and libraries. A program can name its
 * loader only by a fixed path, so this is linked statically, and stands in for it:
 *
 *     bin/NAME or libexec/NAME   this launcher
 *     lib/NAME                   glibc's loader, under the name that ps should show
 *     lib/NAME.elf               the program, beside its libraries
 *
 * It sets no variable, since the host's programs that blockfs runs would inherit it.
 */
#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127 /* as from a shell */
};

/* The text is never freed: the process is about to become another. */
static char *joined(const char *first, const char *between, const char *last)
{
    char *text;
    if (asprintf(&text, "%s%s%s", first, between, last) < 0)
        err(EXIT_NOT_RUN, "cannot start");
    return text;
}

/*
 * The user's folders come after ours, so they can add a newer librocksdb, but replace nothing.
 * The loader expands $ORIGIN to the program's folder, even if that has a colon in its name.
 */
static char *library_path(void)
{
    const char *users = getenv("LD_LIBRARY_PATH");
    return users && users[0] ? joined("$ORIGIN", ":", users) : "$ORIGIN";
}

int main(int argc, char **argv)
{
    char own[PATH_MAX];
    /* Unlike /proc/self/exe, this is there in an empty root too. */
    const char *started_as = (const char *)getauxval(AT_EXECFN); /* NOLINT(*-no-int-to-ptr) */
    if (!realpath(started_as, own))
        err(EXIT_NOT_RUN, "cannot find %s", started_as);
    char *name = basename(own);
    char *loader = joined(dirname(dirname(own)), "/lib/", name);

    char *before[] = {name,      "--library-path", library_path(),
                      "--argv0", argv[0],          joined(loader, ".", "elf")};
    char **arguments = malloc(sizeof before + (size_t)argc * sizeof *argv);
    if (!arguments)
        err(EXIT_NOT_RUN, "cannot start");
    memcpy(mempcpy(arguments, before, sizeof before), argv + 1, (size_t)argc * sizeof *argv);

    /* What these name was built for the host's C library. */
    unsetenv("LD_PRELOAD");
    unsetenv("LD_AUDIT");
    execv(loader, arguments);
    err(EXIT_NOT_RUN, "cannot run %s (link to bin/blockfs, and do not copy or rename it)", loader);
}
