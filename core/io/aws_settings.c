/*
 * The config file has sections, and in them settings that may have indented ones below:
 *
 *     [profile NAME]            [services OTHER]
 *     region = eu-west-1        s3 =
 *     services = OTHER            endpoint_url = http://localhost:9000
 */
#include "io/aws_settings.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

static struct path trimmed(const char *start, size_t size)
{
    struct bytes text = bytes_trimmed((struct bytes){(const uint8_t *)start, size});
    return path_of("%.*s", (int)text.size, (const char *)text.start);
}

struct path variable_of(const char *name)
{
    const char *value = getenv(name);
    return value ? trimmed(value, strlen(value)) : (struct path){""};
}

/* Without a comment after it, or quotes around it. */
static struct path value_of(const char *text)
{
    size_t size = 0;
    while (text[size] && !(strchr(" \t", text[size]) && strspn(text + size + 1, "#;") > 0))
        size++;
    struct path value = trimmed(text, size);
    size = strlen(value.text);
    bool is_quoted =
        size >= 2 && strchr("\"'", value.text[0]) && value.text[size - 1] == value.text[0];
    return is_quoted ? trimmed(value.text + 1, size - 2) : value;
}

struct setting {
    const char *kind; /* of section */
    const char *section;
    const char *parent; /* the setting that it is indented below, or "" */
    const char *name;
};

static bool is_section(const char *header, const struct setting *wanted)
{
    struct path title = trimmed(header + 1, strcspn(header + 1, "]"));
    if (strcmp(title.text, wanted->section) == 0) /* [default], or in the credentials file */
        return strcmp(wanted->kind, "profile") == 0;
    return starts_with(title.text, wanted->kind) &&
           strcmp(value_of(title.text + strlen(wanted->kind)).text, wanted->section) == 0;
}

/* The next that is not empty, with any kind of line end. The caller frees it. */
static char *next_line(FILE *config)
{
    char *line;
    return fscanf(config, "%*[\r\n]") != EOF && fscanf(config, "%m[^\r\n]", &line) == 1 ? line
                                                                                        : NULL;
}

static struct path look_up(FILE *config, struct setting wanted)
{
    struct path found = {""};
    struct path parent = {""};
    size_t parent_indent = 0;
    bool is_inside = false;
    rewind(config);
    for (char *line; (line = next_line(config)); free(line)) {
        size_t indent = strspn(line, " \t\xef\xbb\xbf"); /* with a byte order mark */
        const char *text = line + indent;
        const char *equals = strpbrk(text, "=:");
        if (*text == '[') {
            is_inside = is_section(text, &wanted);
            parent.text[0] = '\0';
        }
        if (!is_inside || !equals || strchr("[#;", *text))
            continue;
        struct path name = trimmed(text, (size_t)(equals - text));
        struct path value = value_of(equals + 1);
        if (indent <= parent_indent)
            parent.text[0] = '\0';
        if (strcasecmp(name.text, wanted.name) == 0 && strcmp(parent.text, wanted.parent) == 0)
            found = value;
        if (!value.text[0] && !parent.text[0]) {
            parent = name;
            parent_indent = indent;
        }
    }
    return found;
}

static void default_to(struct path *setting, struct path value)
{
    if (!setting->text[0])
        *setting = value;
}

static void read_config(FILE *config, struct aws_settings *settings)
{
    const char *profile = settings->profile.text[0] ? settings->profile.text : "default";
    struct path services = look_up(config, (struct setting){"profile", profile, "", "services"});
    const struct setting endpoints[] = {
        {"services", services.text, "s3", "endpoint_url"},
        {"profile", profile, "s3", "endpoint_url"},
        {"profile", profile, "", "endpoint_url"},
    };
    for (size_t i = 0; i < sizeof endpoints / sizeof *endpoints; i++)
        default_to(&settings->endpoint, look_up(config, endpoints[i]));
    default_to(&settings->region,
               look_up(config, (struct setting){"profile", profile, "", "region"}));
    default_to(&settings->ca_bundle,
               look_up(config, (struct setting){"profile", profile, "", "ca_bundle"}));
}

struct aws_settings aws_settings_of_environment(void)
{
    struct aws_settings settings = {variable_of("AWS_PROFILE"), variable_of("AWS_ENDPOINT_URL_S3"),
                                    variable_of("AWS_REGION"), variable_of("AWS_CA_BUNDLE")};
    default_to(&settings.profile, variable_of("AWS_DEFAULT_PROFILE"));
    default_to(&settings.endpoint, variable_of("AWS_ENDPOINT_URL"));
    default_to(&settings.region, variable_of("AWS_DEFAULT_REGION"));
    return settings;
}

int aws_settings_read(const char *path, struct aws_settings *settings)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -errno;
    read_config(file, settings);
    int error = ferror(file) ? -EIO : 0;
    fclose(file);
    return error;
}
