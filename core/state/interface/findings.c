#include "state/interface/findings.h"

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
