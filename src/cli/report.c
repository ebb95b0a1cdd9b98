// ulmt report.
#include "cli/report.h"

#include "cli/command.h"
#include "cli/document.h"
#include "trace/files.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KNOWN_VERSION = 1 };

struct request {
    const char *input, *output;
    struct view view;
};

static struct request read_request(char **words)
{
    struct request request = {.view = {.from = -INFINITY, .to = INFINITY}};
    while (*words) {
        const char *value;
        if ((value = take_flag(&words, "--output")) || (value = take_flag(&words, "-o"))) {
            request.output = value;
            const char *suffix = strrchr(value, '.');
            request.view.html |= suffix && strcmp(suffix, ".html") == 0;
        } else if ((value = take_flag(&words, "--from"))) {
            request.view.from = number_for_flag("--from", value, 0, 1e15);
        } else if ((value = take_flag(&words, "--to"))) {
            request.view.to = number_for_flag("--to", value, 0, 1e15);
        } else if (strcmp(*words, "--html") == 0) {
            request.view.html = *words++;
        } else {
            end_flags(&words);
            if (request.input && *words)
                fail("expected one file, but got %s and %s", request.input, *words);
            if (*words)
                request.input = *words++;
        }
    }
    if (!request.input)
        fail("expected a file of statistics or a trace: ulmt report FILE");
    return request;
}

static bool has_format(const struct request *request, const json_t *heading, const char *format)
{
    if (strcmp(text_at(heading, "format"), format) != 0)
        return false;
    if (number_at(heading, "version") != KNOWN_VERSION)
        fail("%s has version %g of its format, and this command reads version %d", request->input,
             number_at(heading, "version"), KNOWN_VERSION);
    return true;
}

// Only once the input is known to be good, so that an error costs no file.
static void open_output(const struct request *request, bool is_picture)
{
    struct stat input, output;
    const char *path = request->output;
    if (!path)
        return;
    if (stat(request->input, &input) == 0 && stat(path, &output) == 0 && input.st_dev == output.st_dev &&
        input.st_ino == output.st_ino)
        fail("%s is the input, and will not be overwritten", path);
    bool may_replace = is_picture ? file_may_be_replaced(path, SVG_OPENING) || file_may_be_replaced(path, HTML_OPENING)
                                  : file_may_be_replaced(path, TABLES_OPENING);
    if (!may_replace)
        fail("%s is not an earlier %s, and will not be overwritten", path,
             is_picture ? "picture of a timeline" : "report of statistics");
    int stream = file_standard_stream(path);
    if (stream >= 0 ? dup2(stream, STDOUT_FILENO) < 0 : !freopen(path, "w", stdout))
        fail("cannot write %s: %s", path, strerror(errno));
}

static void report_statistics(const struct request *request, json_t *statistics)
{
    if (!json_is_integer(json_object_get(statistics, "tasks")))
        fail("%s is damaged: it has no count of tasks", request->input);
    if (request->view.html || isfinite(request->view.from) || isfinite(request->view.to))
        fail("%s holds statistics; HTML, --from and --to are for traces", request->input);
    open_output(request, false);
    print_statistics(statistics);
}

static void report_trace(struct request *request, const struct timeline *timeline)
{
    if (timeline->bad_events)
        fail("%s is damaged: %zu of its events make no sense", request->input, timeline->bad_events);
    if (!view_fit(&request->view, timeline))
        fail("%s shows no task running%s", request->input, timeline->slice_count ? " between --from and --to" : "");
    open_output(request, true);
    draw_timeline(timeline, request->view);
}

int command_report(char **words)
{
    static struct timeline timeline;
    struct request request = read_request(words);
    json_t *document = document_read(request.input, "traceEvents", timeline_add_event, &timeline);
    const json_t *trace_heading = json_object_get(document, "otherData");
    timeline.truncated = json_is_true(json_object_get(trace_heading, "truncated"));
    if (has_format(&request, document, "ulmt-statistics"))
        report_statistics(&request, document);
    else if (has_format(&request, trace_heading, "ulmt-trace"))
        report_trace(&request, &timeline);
    else
        fail("%s is neither statistics nor a trace from libulmt", request.input);
    return STATUS_YES;
}
