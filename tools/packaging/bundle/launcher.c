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

int main(int argc, char **argv)
{
    char own[PATH_MAX];
    /* Unlike /proc/self/exe, this is there in an empty root too. */
    const char *started_as = (const char *)getauxval(AT_EXECFN); /* NOLINT(*-no-int-to-ptr) */
    if (!realpath(started_as, own))
        err(EXIT_NOT_RUN, "cannot find %s", started_as);
    char *name = basename(own);
    char *loader;
    char *program;
    if (asprintf(&loader, "%s/../lib/%s", dirname(own), name) < 0 ||
        asprintf(&program, "%s.elf", loader) < 0)
        err(EXIT_NOT_RUN, "cannot start");

    /* The option replaces LD_LIBRARY_PATH. A path would not do in it, as it may have a colon. */
    char *before[] = {name, "--library-path", "$ORIGIN", "--argv0", argv[0], program};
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
