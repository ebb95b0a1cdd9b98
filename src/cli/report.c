// ulmt report: the request, what its files hold, and where the report may go.
#include "cli/command.h"
#include "cli/document.h"
#include "cli/picture.h"
#include "cli/subcommands.h"
#include "cli/tables.h"
#include "trace/files.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KNOWN_VERSION = 1, LONGEST_ENDING = 5 };

struct request {
    const char **inputs, *output;
    size_t input_count;
    struct view view;
    bool html;
};

struct contents {
    struct statistics *statistics;
    size_t statistics_count;
    struct timeline timeline;
};

// Rank 10 comes after rank 9, which the shell does not do.
static int by_name(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static double microseconds_for(const char *flag, const char *value)
{
    char *end;
    double time = strtod(value, &end);
    if (end == value || *end || !(time >= 0 && time <= LATEST_TIME))
        fail("%s=%s is not valid: expected a number of microseconds, such as 5000 for 5 ms", flag, value);
    return time;
}

static struct request read_request(char **words)
{
    struct request request = {.view = {.from = -INFINITY, .to = INFINITY}};
    for (const char *value; *words && !take_switch(&words, "--");) {
        if ((value = take_flag(&words, "--output")) || (value = take_flag(&words, "-o"))) {
            request.output = strcmp(value, "-") == 0 ? NULL : value;
        } else if ((value = take_flag(&words, "--from"))) {
            request.view.from = microseconds_for("--from", value);
        } else if ((value = take_flag(&words, "--to"))) {
            request.view.to = microseconds_for("--to", value);
        } else if (take_switch(&words, "--html")) {
            request.html = true;
        } else {
            end_flags(&words);
            *APPEND(request.inputs, request.input_count) = *words++;
        }
    }
    while (*words)
        *APPEND(request.inputs, request.input_count) = *words++;
    if (!request.input_count)
        fail("expected a file of statistics or a trace: ulmt report FILE...");
    qsort(request.inputs, request.input_count, sizeof *request.inputs, by_name);
    for (size_t i = 1; i < request.input_count; i++)
        if (strcmp(request.inputs[i - 1], request.inputs[i]) == 0)
            fail("%s is named twice", request.inputs[i]);
    return request;
}

static bool has_format(const char *name, const json_t *heading, const char *format)
{
    if (strcmp(text_at(heading, "format"), format) != 0)
        return false;
    if (number_at(heading, "version") != KNOWN_VERSION)
        fail("%s has version %g of its format, and this command reads version %d", name, number_at(heading, "version"),
             KNOWN_VERSION);
    return true;
}

static void take_event(json_t *event, void *contents)
{
    timeline_add_event(&((struct contents *)contents)->timeline, event);
}

static void take_document(json_t *document, const char *name, void *argument)
{
    struct contents *contents = argument;
    const json_t *trace_heading = json_object_get(document, "otherData");
    if (has_format(name, document, "ulmt-statistics")) {
        if (!json_is_integer(json_object_get(document, "tasks")))
            fail("%s is damaged: it has no count of tasks", name);
        *APPEND(contents->statistics, contents->statistics_count) = (struct statistics){clean_copy(name), document};
    } else if (has_format(name, trace_heading, "ulmt-trace")) {
        timeline_end_process(&contents->timeline, name, trace_heading);
    } else {
        fail("%s is neither statistics nor a trace from libulmt", name);
    }
    if (contents->statistics_count && contents->timeline.process_count)
        fail("%s holds statistics and %s a trace: report each kind by itself", contents->statistics->file,
             contents->timeline.processes->file);
}

// The "png" of x.png, in lower case. Empty unless it looks like a format's, as those of run.12 and tmp.Xq3vB81kZp do
// not.
static const char *ending_of_name(const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    if (!dot || !isalpha((unsigned char)dot[1]) || strlen(dot + 1) > LONGEST_ENDING)
        return "";
    char *ending = format_text("%s", dot + 1);
    for (char *next = ending; *next; next++)
        *next = (char)tolower((unsigned char)*next);
    return ending;
}

// `endings` has a space on both sides of each.
static bool name_suits(const char *path, const char *endings)
{
    const char *ending = ending_of_name(path);
    return !*ending || strstr(format_text(" out tmp%s", endings), format_text(" %s ", ending));
}

static void check_output(const struct request *request, bool is_picture)
{
    const char *path = request->output;
    struct stat input, output;
    for (size_t i = 0; i < request->input_count && stat(path, &output) == 0; i++)
        if (stat(request->inputs[i], &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            fail("%s is the input, and will not be overwritten", path);
    if (!file_may_be_replaced(path, is_picture ? SVG_OPENING : TABLES_OPENING) &&
        !file_may_be_replaced(path, is_picture ? HTML_OPENING : RANKS_OPENING))
        fail("%s is not an earlier %s, and will not be overwritten", path,
             is_picture ? "picture of a timeline" : "report of statistics");
    if (!is_picture && !name_suits(path, " txt text log "))
        fail("%s promises another format: statistics come as plain text, so name it .txt", path);
    if (is_picture && request->html && !name_suits(path, " html htm "))
        fail("%s promises another format: --html gives a web page, so name it .html", path);
    if (is_picture && !request->html && !name_suits(path, " svg "))
        fail("%s promises another format: name it .svg or .html; rsvg-convert turns SVG into PNG or PDF", path);
}

// Only once the input is known to be good, so that an error costs no file.
static void open_output(const struct request *request, bool is_picture)
{
    const char *path = request->output;
    if (!path)
        return;
    check_output(request, is_picture);
    int stream = file_standard_stream(path);
    if (stream >= 0 ? dup2(stream, STDOUT_FILENO) < 0 : !freopen(path, "w", stdout))
        fail("cannot write %s: %s", path, strerror(errno));
}

static void report_statistics(const struct request *request, const struct statistics *statistics, size_t count)
{
    if (request->html || isfinite(request->view.from) || isfinite(request->view.to))
        fail("%s holds statistics; HTML, --from and --to are for traces", statistics->file);
    open_output(request, false);
    if (count == 1)
        print_statistics(statistics->document);
    else
        print_ranks(statistics, count);
}

static void report_trace(struct request *request, const struct timeline *timeline)
{
    if (!view_fit(&request->view, timeline))
        fail("%s no task running%s",
             timeline->process_count > 1 ? "the traces show" : format_text("%s shows", timeline->processes->file),
             timeline->slice_count ? " between --from and --to" : "");
    const char *ending = request->output ? ending_of_name(request->output) : "";
    request->html |= strcmp(ending, "html") == 0 || strcmp(ending, "htm") == 0;
    open_output(request, true);
    draw_timeline(timeline, request->view, request->html);
}

int command_report(char **words)
{
    static struct contents contents;
    struct request request = read_request(words);
    for (size_t i = 0; i < request.input_count; i++)
        documents_read(request.inputs[i],
                       (struct document_handlers){"traceEvents", take_event, take_document, &contents});
    if (contents.statistics_count)
        report_statistics(&request, contents.statistics, contents.statistics_count);
    else
        report_trace(&request, &contents.timeline);
    return STATUS_YES;
}
