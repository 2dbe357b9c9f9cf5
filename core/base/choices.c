#include "base/choices.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void choices_add(struct choices *choices, const char *format, ...)
{
    char name[CHOICE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(name, sizeof name, format, arguments) >= CHOICE_SIZE)
        memcpy(name + sizeof name - sizeof "...", "...", sizeof "...");
    va_end(arguments);
    for (size_t i = 0; i < choices->count; i++)
        if (strcmp(choices->shown[i], name) == 0)
            return;
    if (choices->count == CHOICES_SHOWN)
        choices->has_more = true;
    else
        memcpy(choices->shown[choices->count++], name, sizeof name);
}

void choices_add_number(struct choices *choices, int64_t number)
{
    if (choices->has_more || (choices->count > 0 && number == choices->run_last))
        return;
    bool goes_on = choices->count > 0 && number - 1 == choices->run_last;
    choices->run_first = goes_on ? choices->run_first : number;
    choices->run_last = number;
    /* Two neighbours stay apart. A third makes one run of them. */
    int64_t earlier = number - choices->run_first;
    if (earlier < 2) {
        choices_add(choices, "%" PRId64, number);
        return;
    }
    choices->count -= earlier == 2 ? 2 : 1;
    choices_add(choices, "%" PRId64 " to %" PRId64, choices->run_first, number);
}

const char *choices_text(struct choices *choices)
{
    char *end = choices->text;
    for (size_t i = 0; i < choices->count; i++) {
        bool is_last = i + 1 == choices->count && !choices->has_more;
        end = stpcpy(end, i == 0 ? "" : is_last ? " and " : ", ");
        end = stpcpy(end, choices->shown[i]);
    }
    stpcpy(end, choices->has_more ? " and more" : "");
    return choices->text;
}

const char *choices_verb(const struct choices *choices)
{
    if (choices->count == 0)
        return "is none";
    return choices->count == 1 && choices->run_first == choices->run_last ? "is only " : "are ";
}
