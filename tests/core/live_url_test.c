/* Opening a running application by what a user gives as its URL. */
#include "tests/core/live_app.h"

TestSuite(live_url, .init = live_test_begin, .fini = live_test_end, .timeout = 60);

/* Such as "127.0.0.1:4040". */
static const char *address(void)
{
    return mock->url + strlen("http://");
}

static void assert_opens(const char *url, const char *prefix)
{
    struct live_app *app = open_app(url);
    assert_text(live_url(app), text("%s%s", mock->url, prefix));
    assert_text(live_id(app), "app-1");
}

static void assert_each_page_opens(const char *prefix)
{
    static const char *const pages[] = {
        "",
        "/",
        "/jobs",
        "/jobs/job/?id=3",
        "/stages/stage/?id=1&attempt=0&task.sort=Executor ID#tasks",
        "/storage/rdd/?id=2",
        "/SQL/execution/?id=0",
        "/executors/threadDump/?executorId=driver",
        "/api/v1/applications/app-1/storage/rdd",
        "/a-plugins-tab/",
    };
    mock_order(mock, "prefix '%s'", prefix);
    for (size_t i = 0; i < sizeof pages / sizeof *pages; i++)
        assert_opens(text("%s%s%s", mock->url, prefix, pages[i]), prefix);
    assert_number(mock_count(mock, "rpc *"), 0);
}

Test(live_url, may_be_that_of_any_page_below_any_prefix)
{
    assert_each_page_opens("");
    assert_each_page_opens("/proxy/application_1_0001");
    assert_each_page_opens("/jobs/nightly/stages/ui");
    assert_each_page_opens("/user/history/proxy/4040");
}

/* Kubernetes' proxy starts with /api, and forbids what else lies there. */
Test(live_url, a_refusal_above_the_prefix_does_not_end_the_search)
{
    mock_order(mock, "fault refuse 'ui /api/v1/applications*'");
    assert_each_page_opens("/api/v1/namespaces/default/pods/driver:4040/proxy");
}

Test(live_url, may_be_typed_loosely)
{
    const char *loose[] = {text("HTTP://%s/JOBS/", address()), text(" \t%s/jobs/ \r\n", mock->url),
                           text("\n%s", mock->url), text("%s//", mock->url)};
    for (size_t i = 0; i < sizeof loose / sizeof *loose; i++) {
        cr_assert(live_is_url(loose[i]), "%s", loose[i]);
        assert_opens(loose[i], "");
    }
    assert_opens(address(), "");
    assert_opens(text("%s/stages/", address()), "");

    mock_order(mock, "prefix /my%%20job");
    assert_opens(text("%s/my job/jobs/", mock->url), "/my%20job");
    assert_opens(text("%s/my%%20job/jobs/", mock->url), "/my%20job");
}

Test(live_url, what_is_none_gets_an_example)
{
    const char *wrong[] = {"",
                           "http://",
                           "/var/tmp",
                           "file:///var/tmp/jobs",
                           text("spark://%s", address()),
                           "http://127.0.0.1:port"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_refused(try_open(wrong[i]), -EINVAL, "such as http://DRIVER:4040");
    assert_number(mock_count(mock, "*"), 0);
}

/* YARN's resource manager redirects to its proxy, and a portal's link goes to the first page. */
Test(live_url, follows_redirects_but_not_for_ever)
{
    mock_order(mock, "partitions 1 2");
    mock_order(mock, "prefix /proxy/application_1_0001");
    mock_order(mock, "redirect /standby %s/proxy", mock->url);
    assert_opens(text("%s/standby/application_1_0001/stages/", mock->url),
                 "/standby/application_1_0001");
    assert_number(list_app(RDDS, LIVE_ALL)->block_count, 2);

    mock_order(mock, "redirect /link /proxy/application_1_0001/jobs/ rest=lost");
    assert_opens(text("%s/link", mock->url), "/proxy/application_1_0001");

    mock_order(mock, "redirect /circle /circle");
    assert_refused(try_open(text("%s/circle", mock->url)), -EIO, "redirects");
}

Test(live_url, its_password_is_sent_and_never_shown)
{
    mock_order(mock, "login ann:hunter@2");
    assert_refused(try_open(mock->url), -EACCES, "asks for a login");
    assert_opens(text("http://ann:hunter%%402@%s/jobs/", address()), "");
    mock_order(mock, "redirect /link %s/jobs/ rest=lost", mock->url);
    assert_opens(text("http://ann:hunter%%402@%s/link", address()), "");

    static const char *const wrong[] = {"hunter3",  "hunter@2", "hunter/2",
                                        "hunter#2", "hunter 2", "1/hunter"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        cr_assert(try_open(text("http://ann:%s@%s/jobs/", wrong[i], address())) < 0);
        cr_assert(*last_cause() && !strstr(last_cause(), "hunter"), "%s", last_cause());
    }
    mock_order(mock, "stop ui");
    assert_refused(try_open(text("http://ann:hunter%%402@%s", address())), -ECONNREFUSED,
                   text("%s: nothing answers there", mock->url));
}

Test(live_url, that_of_another_server_says_where_to_look)
{
    mock_order(mock, "become history");
    mock_order(mock, "redirect /proxy/application_1 /history/application_1/1/jobs/");
    assert_refused(try_open(mock->url), -EMEDIUMTYPE, "is a history server");
    assert_refused(try_open(text("%s/history/app-1/jobs/", mock->url)), -EMEDIUMTYPE,
                   "is a history server");
    assert_refused(try_open(text("%s/proxy/application_1/", mock->url)), -EMEDIUMTYPE,
                   "is a history server");
    mock_order(mock, "become master");
    assert_refused(try_open(text("%s/app/?appId=app-1", mock->url)), -EMEDIUMTYPE,
                   "is not the UI of a Spark application");
}

Test(live_url, encryption_that_blockfs_lacks_is_refused_by_name)
{
    settings.secret_file = scratch_path("secret");
    write_file(settings.secret_file, "opensesame");
    mock_order(mock, "secret opensesame");
    mock_order(mock, "set spark.authenticate.enableSaslEncryption true");
    assert_refused(try_open(mock->url), -ENOTSUP, "spark.authenticate.enableSaslEncryption");
    mock_order(mock, "set spark.network.crypto.enabled ' TRUE'");
    assert_refused(try_open(mock->url), -ENOTSUP, "spark.network.crypto.enabled");
}

Test(live_url, a_driver_at_no_address_is_refused)
{
    static const char *const ports[] = {"0", "65537", "-1", "many"};
    for (size_t i = 0; i < sizeof ports / sizeof *ports; i++) {
        mock_order(mock, "set spark.driver.port %s", ports[i]);
        assert_refused(try_open(mock->url), -EPROTO, "spark.driver.port");
    }
}

Test(live_url, a_bad_reply_of_the_ui_is_an_error)
{
    static const struct {
        const char *fault;
        int code;
        const char *words;
    } cases[] = {
        {"refuse", -EIO, "HTTP 500"},
        {"miss", -ECONNREFUSED, "no longer shows the application app-1"},
        {"cut", -EIO, "partial"},
        {"nonsense", -EPROTO, "is not the JSON that Spark gives"},
        {"huge", -EFBIG, "the limit of 256 MiB"},
    };
    mock_order(mock, "partitions 1 2");
    open_app(mock->url);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mock_order(mock, "fault %s 'ui */storage/rdd'", cases[i].fault);
        assert_refused(try_list(RDDS, LIVE_ALL), cases[i].code, cases[i].words);
        mock_order(mock, "heal");
        assert_number(list_app(RDDS, LIVE_ALL)->block_count, 2);
    }
}

/* Each "{}," would take some 200 bytes of memory. */
Test(live_url, an_element_with_too_many_values_is_refused)
{
    struct builder reply = {.start = NULL};
    put_string(&reply, "[[");
    for (int i = 0; i < 300000; i++)
        put_string(&reply, "{},");
    put_string(&reply, "{}]]");
    write_file(scratch_path("reply"), builder_string(&reply));
    builder_free(&reply);
    mock_order(mock, "reply storage/rdd '%s'", scratch_path("reply"));
    open_app(mock->url);
    assert_refused(try_list(RDDS, LIVE_ALL), -EFBIG, "limit of 500,000 values");
}

Test(live_url, an_executors_name_cannot_be_a_path)
{
    write_file(scratch_path("reply"),
               "{\"partitions\": [{\"blockName\": \"rdd_1_0\", \"executors\": [\"../x\"]}]}");
    mock_order(mock, "partitions 1 1");
    mock_order(mock, "reply storage/rdd/1 '%s'", scratch_path("reply"));
    open_app(mock->url);
    assert_refused(try_list(RDDS, LIVE_ALL), -EPROTO, "storage/rdd/1");
}
