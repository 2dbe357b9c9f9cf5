#include "store/fsck/draft.h"

#include <errno.h>
#include <stdarg.h>

int draft_run(struct draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *statements = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int error = statements ? database_run(draft->db, statements) : -ENOMEM;
    sqlite3_free(statements);
    return error;
}
