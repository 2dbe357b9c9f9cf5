#include "spark/managers/jvm.h"

#include "base/text.h"

#include <argz.h>
#include <bsd/string.h>
#include <stdlib.h>

static const char *next_argument(struct process_strings arguments, const char *argument)
{
    return argz_next(arguments.start, arguments.size, argument);
}

/* What follows "KEY=", or NULL. */
static const char *value_after(const char *text, const char *key)
{
    return text && starts_with(text, key) && text[strlen(key)] == '=' ? text + strlen(key) + 1
                                                                      : NULL;
}

/* The value, if `argument` begins "OPTION VALUE" or is "OPTION=VALUE". */
static const char *option_at(struct process_strings arguments, const char *argument,
                             const char *option)
{
    return strcmp(argument, option) == 0 ? next_argument(arguments, argument)
                                         : value_after(argument, option);
}

static const char *find_option(struct process_strings arguments, const char *option)
{
    const char *value = NULL;
    for (const char *each = NULL; !value && (each = next_argument(arguments, each));)
        value = option_at(arguments, each, option);
    return value;
}

/* As in Spark, the last one counts. */
const char *spark_property(struct process_strings arguments, const char *key)
{
    const char *last = NULL;
    for (const char *each = NULL; (each = next_argument(arguments, each));) {
        const char *setting = starts_with(each, "-D") ? each + 2 : option_at(arguments, each, "-c");
        const char *value =
            value_after(setting ? setting : option_at(arguments, each, "--conf"), key);
        last = value ? value : last;
    }
    return last;
}

/* Only the first of Spark's classes is run. Its launcher has another as an argument. */
static bool is_driver(struct process_strings arguments)
{
    static const char prefix[] = "org.apache.spark.";
    const char *class = next_argument(arguments, NULL);
    while (class && !starts_with(class, prefix))
        class = next_argument(arguments, class);
    if (!class)
        return false;
    class += strlen(prefix);
    return strcmp(class, "deploy.SparkSubmit") == 0 ||
           strcmp(class, "deploy.worker.DriverWrapper") == 0 ||
           strcmp(class, "deploy.yarn.ApplicationMaster") == 0;
}

/* spark-submit's own options end at the first other argument, and the rest are the program's. */
static struct process_strings without_programs_arguments(struct process_strings arguments)
{
    const char *each = next_argument(arguments, NULL);
    while (each && strcmp(each, "org.apache.spark.deploy.SparkSubmit") != 0)
        each = next_argument(arguments, each);
    while (each && (each = next_argument(arguments, each)) && each[0] == '-') {
        const char *next = next_argument(arguments, each);
        bool is_switch = strcmp(each, "--verbose") == 0 || strcmp(each, "-v") == 0;
        if (!is_switch && !strchr(each, '=') && next && next[0] != '-')
            each = next;
    }
    if (each)
        arguments.size = (size_t)(each - arguments.start);
    return arguments;
}

static void copy_if_it_fits(char name[NAME_MAX + 1], const char *value)
{
    if (!value || strlcpy(name, value, NAME_MAX + 1) > NAME_MAX)
        name[0] = '\0';
}

/* Each cluster manager has its own class of executor, but all of them are given their ids. */
bool spark_jvm_read(pid_t pid, struct process_strings arguments, struct spark_jvm *jvm)
{
    struct spark_names *names = &jvm->names;
    bool is_a_driver = is_driver(arguments);
    arguments = without_programs_arguments(arguments);
    const char *name = is_a_driver ? find_option(arguments, "--name") : NULL;
    copy_if_it_fits(names->app_name, name ? name : spark_property(arguments, "spark.app.name"));
    copy_if_it_fits(names->app, find_option(arguments, "--app-id"));
    copy_if_it_fits(names->executor, find_option(arguments, "--executor-id"));
    pid_t parent;
    return (is_a_driver || names->app[0] || names->executor[0]) &&
           process_identify(pid, &jvm->id, &parent) == 0 && process_user(pid, &jvm->user) == 0;
}

static bool is_spark_jvm(pid_t pid, struct spark_jvm *jvm)
{
    struct process_strings arguments;
    bool is_one = process_strings_read(pid, "cmdline", &arguments) == 0 &&
                  spark_jvm_read(pid, arguments, jvm);
    free(arguments.start);
    return is_one;
}

/* An executor runs `mkdir -m770` for its merge directory, and that process is gone at once. */
bool spark_jvm_behind(pid_t thread, struct spark_jvm *jvm)
{
    struct process_id process;
    pid_t parent;
    return process_identify(thread, &process, &parent) == 0 &&
           (is_spark_jvm(process.pid, jvm) || is_spark_jvm(parent, jvm));
}

/* An application's id is a prefix, a time, a separator, and a counter that is padded to four
 * digits. */
static const struct id_form {
    const char *prefix;
    size_t time_digits;
    char separator;
} forms[] = {
    {"application_", 13, '_'}, /* YARN: when the resource manager started, in milliseconds */
    {"app-", 14, '-'},         /* standalone: yyyyMMddHHmmss */
};

static bool has_form(const char *name, size_t length, const struct id_form *form)
{
    static const char digits[] = "0123456789";
    if (!starts_with(name, form->prefix))
        return false;
    const char *time = name + strlen(form->prefix);
    if (strspn(time, digits) != form->time_digits || time[form->time_digits] != form->separator)
        return false;
    const char *counter = time + form->time_digits + 1;
    size_t counter_digits = strspn(counter, digits);
    return counter_digits >= 4 && counter + counter_digits == name + length;
}

static bool is_app_id(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (length <= NAME_MAX && has_form(name, length, &forms[i]))
            return true;
    return false;
}

bool spark_app_in_path(const char *path, char app[NAME_MAX + 1])
{
    bool is_found = false;
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (is_app_id(path, length)) {
            strlcpy(app, path, length + 1);
            is_found = true;
        }
        path += length;
    }
    return is_found;
}
