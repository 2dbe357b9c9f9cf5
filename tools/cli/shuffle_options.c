#include "tools/cli/shuffle_options.h"

#include "base/error.h"
#include "base/file_io.h"
#include "spark/sql/ddl.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int read_shuffle(const char *text, void *value)
{
    long *shuffle = value;
    char *end;
    *shuffle = strtol(text, &end, 10);
    if (end == text || *end != '\0' || *shuffle < 0 || *shuffle > INT32_MAX)
        return wrong_usage("--shuffle needs a shuffle's number, not '%s'", text);
    return CLI_PROCEED;
}

/* It reads one byte more than a schema may have, so that the parser refuses a longer file. */
static int read_schema_file(const char *path, struct builder *text)
{
    if (!builder_grow(text, SQL_MAX_DDL_SIZE + 1))
        return -ENOMEM;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ssize_t size = read_fully(fd, text->start, SQL_MAX_DDL_SIZE + 1);
    close(fd);
    text->size = size < 0 ? 0 : (size_t)size;
    return size < 0 ? (int)size : 0;
}

int read_schema(const char *text, void *format)
{
    struct builder file = {.start = NULL};
    struct error_catch refusal = {.visit = NULL};
    bool is_file = text[0] == '@';
    int error = is_file ? read_schema_file(text + 1, &file) : 0;
    int status = CLI_PROCEED;
    error_catch(&refusal);
    if (!error)
        row_format_parse(format, is_file ? built(&file) : bytes_of(text));
    error_release(&refusal);
    if (error)
        status = cli_fail("cannot read %s: %s", text + 1, strerror(-error));
    else if (refusal.first.code)
        status = wrong_usage("cannot read the schema: %s", refusal.first.cause);
    builder_free(&file);
    return status;
}
