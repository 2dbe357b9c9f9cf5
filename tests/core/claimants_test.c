#include "spark/managers/claimants.h"

#include <criterion/criterion.h>

#define STEADY_SINCE(...)                                     \
    clock_steady_since_ms((struct start_time[]){__VA_ARGS__}, \
                          sizeof((struct start_time[]){__VA_ARGS__}) / sizeof(struct start_time))

Test(steady_clock, goes_back_to_the_oldest_process_whose_times_agree)
{
    cr_assert_eq(STEADY_SINCE({9000, 9002}, {5000, 5010}, {1000, 7000}), 5000);
}

Test(steady_clock, is_not_shown_by_processes_that_were_looked_up_late)
{
    cr_assert_eq(STEADY_SINCE({1000, 9000}, {5000, 9000}), INT64_MAX);
}

Test(steady_clock, is_not_shown_by_a_process_older_than_one_that_saw_it_set)
{
    cr_assert_eq(STEADY_SINCE({1000, 1000}, {5000, 2000}, {9000, 9000}), 9000);
}
