/*
 * Tells rclone which store to ask. Every setting is a variable of its own, so none needs quoting,
 * and none shows in the list of processes.
 */
#include "base/installed.h"
#include "base/text.h"
#include "io/aws_settings.h"
#include "io/rclone.h"

#include <pthread.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define NAMENODE_PORT ":8020"

static const char *const file_variables[] = {
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
};

/* A mount looks at its store before it leaves the directory that it was started in. */
static char first_directory[PATH_MAX];

static void note_directory(void)
{
    if (!getcwd(first_directory, sizeof first_directory))
        first_directory[0] = '\0';
}

static struct path absolute(struct path file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_directory);
    if (starts_with(file.text, "~/"))
        return path_of("%s%s", variable_of("HOME").text, file.text + 1);
    return !file.text[0] || file.text[0] == '/' ? file
                                                : path_of("%s/%s", first_directory, file.text);
}

static void set(struct builder *variables, const char *name, const char *value)
{
    if (!value[0])
        return;
    put_format(variables, "%s=%s", name, value);
    put_byte(variables, '\0');
}

static bool is_named(const char *variable, const char *name)
{
    return starts_with(variable, name) && variable[strlen(name)] == '=';
}

/*
 * Any flag of rclone's can be set by a variable, also those that filter a listing or write a file.
 * rclone 1.60 fails if it sees AWS_CA_BUNDLE.
 */
static bool is_passed_on(const char *variable)
{
    for (size_t i = 0; i < sizeof file_variables / sizeof *file_variables; i++)
        if (is_named(variable, file_variables[i]))
            return false;
    return !starts_with(variable, "RCLONE_") && !starts_with(variable, "_RCLONE_") &&
           !is_named(variable, "AWS_CA_BUNDLE") && !is_named(variable, "AWS_PROFILE") &&
           !is_named(variable, "SSL_CERT_FILE");
}

/* A file of variables that was saved on Windows leaves a carriage return after each key. */
static void pass_on(struct builder *variables, const char *variable)
{
    struct bytes text = bytes_of(variable);
    if (starts_with(variable, "AWS_"))
        text = bytes_trimmed(text);
    put_bytes(variables, text.start, text.size);
    put_byte(variables, '\0');
}

/* rclone 1.60 looks for no endpoint itself, and would send the user's requests to Amazon. */
static int set_s3(struct builder *variables, struct error *why)
{
    static const char *const files[][2] = {{"AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"},
                                           {"AWS_CONFIG_FILE", "~/.aws/config"}};
    struct aws_settings aws = aws_settings_of_environment();
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        struct path file = variable_of(files[i][0]);
        file = absolute(file.text[0] ? file : path_of("%s", files[i][1]));
        int error = aws_settings_read(file.text, &aws);
        if (error && !aws.endpoint.text[0])
            return store_failure(why, "cannot read %s: %s", file.text, strerrordesc_np(-error));
    }
    if (strchr(aws.endpoint.text, '@'))
        return store_failure(why, "the URL of S3's endpoint has credentials in it; give them in "
                                  "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    set(variables, "RCLONE_S3_PROVIDER", aws.endpoint.text[0] ? "Other" : "AWS");
    set(variables, "RCLONE_S3_ENV_AUTH", "true");
    set(variables, "RCLONE_S3_ENDPOINT", aws.endpoint.text);
    set(variables, "RCLONE_S3_REGION", aws.region.text);
    set(variables, "RCLONE_CA_CERT", absolute(aws.ca_bundle).text);
    set(variables, "AWS_PROFILE", aws.profile.text);
    return 0;
}

static void set_azure(const struct url *url, struct builder *variables)
{
    const char *host = strchr(url->authority, '@') + 1;
    struct path account = path_of("%.*s", (int)strcspn(host, "."), host);
    struct path key = variable_of("AZURE_STORAGE_KEY");
    struct path token = variable_of("AZURE_STORAGE_SAS_TOKEN");
    if (token.text[0] && !key.text[0]) {
        set(variables, "RCLONE_AZUREBLOB_SAS_URL",
            path_of("https://%s.blob.core.windows.net/%.*s?%s", account.text,
                    (int)(host - 1 - url->authority), url->authority,
                    token.text + (token.text[0] == '?'))
                .text);
        return;
    }
    set(variables, "RCLONE_AZUREBLOB_ACCOUNT", account.text);
    set(variables, "RCLONE_AZUREBLOB_KEY", key.text);
    set(variables, "RCLONE_AZUREBLOB_ENV_AUTH", key.text[0] ? "" : "true");
}

static void set_hdfs(const struct url *url, struct builder *variables)
{
    struct path user = variable_of("HADOOP_USER_NAME");
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    if (!user.text[0] && getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found) == 0 &&
        found)
        user = path_of("%s", found->pw_name);
    set(variables, "RCLONE_HDFS_USERNAME", user.text);
    set(variables, "RCLONE_HDFS_NAMENODE",
        path_of("%s%s", url->authority, strchr(url->authority, ':') ? "" : NAMENODE_PORT).text);
}

int rclone_environment(const struct url *url, struct builder *variables, struct error *why)
{
    for (char **variable = environ; *variable; variable++)
        if (is_passed_on(*variable))
            pass_on(variables, *variable);
    for (size_t i = 0; i < sizeof file_variables / sizeof *file_variables; i++)
        set(variables, file_variables[i], absolute(variable_of(file_variables[i])).text);
    if (installed_certificates())
        set(variables, "SSL_CERT_FILE", installed_certificates());
    switch (url->kind) {
    case STORE_S3:
        return set_s3(variables, why);
    case STORE_GCS:
        set(variables, "RCLONE_GCS_ENV_AUTH", "true");
        break;
    case STORE_AZURE:
        set_azure(url, variables);
        break;
    case STORE_HDFS:
        set_hdfs(url, variables);
        break;
    }
    return 0;
}
