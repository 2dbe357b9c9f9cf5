#include "state/interface/findings.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void findings_add(struct findings *findings, enum severity severity, const char *problem,
                  const char *format, ...)
{
    char message[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    findings->add(findings, severity, problem, message);
}

const char *findings_problem_of(int error)
{
    switch (-error) {
    case EIO:
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case EINVAL:
        return "unreadable";
    default:
        return PROBLEM_NOT_CHECKED;
    }
}
