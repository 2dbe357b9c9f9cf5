#include "base/choices.h"

#include <criterion/criterion.h>

Test(choices, numbers_form_runs)
{
    static const int64_t numbers[] = {0, 0, 1, 2, 3, 3, 7, 8, 10, 11, 12, 20};
    struct choices choices = {.count = 0};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        choices_add_number(&choices, numbers[i]);
    cr_assert_str_eq(choices_text(&choices), "0 to 3, 7, 8, 10 to 12 and 20");
}

Test(choices, one_run_is_several)
{
    struct choices choices = {.count = 0};
    cr_assert_str_eq(choices_verb(&choices), "is none");
    choices_add_number(&choices, 4);
    cr_assert_str_eq(choices_verb(&choices), "is only ");
    choices_add_number(&choices, 5);
    choices_add_number(&choices, 6);
    cr_assert_str_eq(choices_verb(&choices), "are ");
}

Test(choices, many_long_names_are_cut)
{
    struct choices choices = {.count = 0};
    for (int i = 0; i < 1000; i++)
        choices_add(&choices, "%-500d", i / 2);
    const char *text = choices_text(&choices);
    cr_assert_lt(strlen(text), sizeof choices.text);
    cr_assert_not_null(strstr(text, "..., 31 "));
    cr_assert_str_eq(strrchr(text, '.'), ". and more");
}
