// The picture's size depends on the lanes, not on the trace. A slice that is wide enough is a bar. Where slices are
// thinner, a lane is cut into bins, each a stack of colours as high as their shares of its time, so that idle time
// still shows. Drawing only the most urgent slice of each bin would make a thread that is mostly idle look full.
#include "cli/picture.h"

#include "cli/arrows.h"
#include "cli/command.h"
#include "cli/legend.h"
#include "cli/readable.h"

#include <math.h>
#include <string.h>

// In pixels.
enum {
    WIDTH = 936,
    LEFT = 96,
    COLUMNS = WIDTH - LEFT - 24,
    TOP = 36,
    HEADING_PITCH = 22,
    AXIS_HEIGHT = 44,
    LEGEND_PITCH = 20,
    LETTER_WIDTH = 7,
    LETTER_HEIGHT = 12,
    THINNEST_BAR = 4,
    BIN_WIDTH = 3,
    MARK_WIDTH = 12,
};

enum { BINS = COLUMNS / BIN_WIDTH, MARKS = COLUMNS / MARK_WIDTH + 1, MOST_TICKS = 10 };

// The more lanes, the lower each. The gap is above the bar, and holds the marks of preemptions.
static const struct spacing {
    size_t most_lanes;
    int gap, bar;
} spacings[] = {{8, 12, 28}, {24, 6, 18}, {128, 3, 10}, {SIZE_MAX, 1, 5}};

// A lane, as drawn.
struct row {
    const struct lane *lane;
    int top; // of its bars
    float shares[BINS][MOST_SHADES];
    bool has_thin_slice[BINS];
    short marks[MARKS]; // the x of one preemption in each stretch of a mark's width, or 0
};

struct picture {
    const struct timeline *timeline;
    struct view view;
    struct legend legend;
    struct arrows arrows;
    struct spacing spacing;
    struct row *rows;    // by lane
    struct row **sorted; // from the top
    size_t preemptions;
    double thin_width; // of all slices that are too thin for a bar
    int bottom;        // of the lanes
};

// Prints at most `most` characters, the last of them an ellipsis if there are more.
static void print_text(const char *text, size_t most)
{
    for (size_t count = 0; *text; text++) {
        bool starts_character = (*text & 0xc0) != 0x80;
        if (starts_character && ++count >= most && text[1]) {
            printf("&#8230;");
            return;
        }
        if (strchr("<>&\"'", *text))
            printf("&#%d;", *text);
        else
            putchar(*text);
    }
}

// The same with the ellipsis first: it is the end of a name that tells the constructs of one function apart.
static void print_end_of_text(const char *text, size_t most)
{
    const char *start = text + strlen(text);
    for (size_t count = 0; start > text && count < most;)
        count += (*--start & 0xc0) != 0x80;
    printf("%s", start > text ? "&#8230;" : "");
    print_text(start, SIZE_MAX);
}

static void print_signal(const struct process *process)
{
    printf("%s", *process->signal ? ", ended by " : "");
    print_text(process->signal, 16);
}

static double column_of(const struct picture *picture, double time)
{
    return COLUMNS * fmin(fmax((time - picture->view.from) / (picture->view.to - picture->view.from), 0), 1);
}

static int by_process_then_thread(const void *left, const void *right)
{
    const struct lane *a = (*(struct row *const *)left)->lane, *b = (*(struct row *const *)right)->lane;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    int order = compare_thread_names(a->name, b->name);
    return order ? order : (a->thread > b->thread) - (a->thread < b->thread);
}

static bool has_heading(const struct picture *picture, size_t place)
{
    return picture->timeline->process_count > 1 &&
           (!place || picture->sorted[place]->lane->process != picture->sorted[place - 1]->lane->process);
}

static void lay_out_rows(struct picture *picture)
{
    size_t count = picture->timeline->lane_count;
    const struct spacing *spacing = spacings;
    while (count > spacing->most_lanes)
        spacing++;
    picture->spacing = *spacing;
    picture->rows = checked(calloc(count, sizeof *picture->rows));
    picture->sorted = checked(calloc(count, sizeof *picture->sorted));
    for (size_t i = 0; i < count; i++) {
        picture->rows[i].lane = &picture->timeline->lanes[i];
        picture->sorted[i] = &picture->rows[i];
    }
    qsort(picture->sorted, count, sizeof *picture->sorted, by_process_then_thread);
    picture->bottom = TOP;
    for (size_t i = 0; i < count; i++) {
        picture->sorted[i]->top = picture->bottom + has_heading(picture, i) * HEADING_PITCH + spacing->gap;
        picture->bottom = picture->sorted[i]->top + spacing->bar;
    }
}

// Wide slices count too, so that a thin one between two bars does not look like idle time.
static void tally_slice(struct picture *picture, const struct slice *slice)
{
    struct row *row = &picture->rows[slice->lane];
    double left = column_of(picture, slice->begin), right = column_of(picture, slice->end);
    bool is_thin = right - left < THINNEST_BAR;
    picture->thin_width += is_thin ? right - left : 0;
    for (int bin = (int)fmin(left / BIN_WIDTH, BINS - 1); bin < BINS && bin * BIN_WIDTH <= right; bin++) {
        double share = fmin(right / BIN_WIDTH, bin + 1) - fmax(left / BIN_WIDTH, bin);
        row->shares[bin][picture->legend.shade_of[slice->series]] += (float)share;
        row->has_thin_slice[bin] |= is_thin;
    }
    if (slice->preempted && slice->end <= picture->view.to) {
        row->marks[(int)right / MARK_WIDTH] = (short)(LEFT + lround(right));
        picture->preemptions++;
    }
}

static void draw_axis(const struct picture *picture)
{
    double length = picture->view.to - picture->view.from;
    double step = pow(10, floor(log10(length / MOST_TICKS)));
    for (int i = 0; length / step > MOST_TICKS; i++)
        step *= i % 3 == 1 ? 2.5 : 2; // 1, 2, 5, 10
    int unit = (step >= 100) + (step >= 100000);
    for (int i = 0; i <= MOST_TICKS; i++) {
        double time = (ceil(picture->view.from / step) + i) * step, x = LEFT + column_of(picture, time);
        if (time > picture->view.to)
            break;
        printf("<path d=\"M%.1f %dV%d\" stroke=\"#e1e4e8\"/>", x, TOP, picture->bottom + 8);
        printf("<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\" fill=\"#57606a\">%.12g %s</text>\n", x,
               picture->bottom + 22, time / pow(1000, unit), (const char *[]){"&#181;s", "ms", "s"}[unit]);
    }
}

// Sets the height of each colour's top in the bin. The first colour that is present gets some height however brief it
// was, since that may be the one urgent task among thousands.
static void stack_bin(const struct picture *picture, const float *shares, int *tops)
{
    int bar = picture->spacing.bar, least = 1 + bar / 12;
    double sum = 0;
    for (size_t shade = 0; shade < picture->legend.count; shade++) {
        sum += shares[shade];
        tops[shade] = sum > 0 ? (int)fmin(fmax(round(sum * bar), least), bar) : 0;
    }
}

// One path for each colour, which runs along its top, and is drawn over those that stand higher.
static void draw_bins(const struct picture *picture, const struct row *row)
{
    int tops[BINS][MOST_SHADES] = {0};
    for (int bin = 0; bin < BINS; bin++)
        if (row->has_thin_slice[bin])
            stack_bin(picture, row->shares[bin], tops[bin]);
    for (size_t shade = picture->legend.count; shade--;) {
        bool shows = false;
        for (int bin = 0; bin < BINS; bin++)
            shows |= tops[bin][shade] > (shade ? tops[bin][shade - 1] : 0);
        if (!shows)
            continue;
        int base = row->top + picture->spacing.bar, height = 0;
        printf("<path class=\"bins\" fill=\"%s\" d=\"M%d %d", picture->legend.shades[shade].colour.fill, LEFT, base);
        for (int bin = 0; bin < BINS; height = tops[bin++][shade])
            if (tops[bin][shade] != height)
                printf("H%dV%d", LEFT + bin * BIN_WIDTH, base - tops[bin][shade]);
        printf("H%dV%dz\"/>\n", LEFT + COLUMNS, base);
    }
}

static void draw_bar(const struct picture *picture, const struct slice *slice)
{
    const struct series *series = &picture->timeline->series[slice->series];
    struct colour colour = picture->legend.shades[picture->legend.shade_of[slice->series]].colour;
    double left = column_of(picture, slice->begin), width = column_of(picture, slice->end) - left;
    int top = picture->rows[slice->lane].top, height = picture->spacing.bar;
    if (width < THINNEST_BAR)
        return;
    printf("<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"><title>", LEFT + left, top, width,
           height, colour.fill);
    print_text(series->name, SIZE_MAX);
    printf("\ntask %u, priority %d: %s from %.3f &#181;s</title></rect>", slice->task, series->priority,
           duration(1000 * (slice->end - slice->begin)).text, slice->begin);
    printf("<path d=\"M%.1f %dv%d\" stroke=\"#fff\"/>\n", LEFT + left + width - 0.5, top, height); // parts neighbours
    size_t letters = (size_t)((width - THINNEST_BAR) / LETTER_WIDTH);
    if (letters > 5 && height > LETTER_HEIGHT) {
        printf("<text x=\"%.1f\" y=\"%d\" fill=\"%s\" pointer-events=\"none\">", LEFT + left + 4, top + height / 2 + 4,
               colour.ink);
        print_text(series->name, letters - 1);
        puts("</text>");
    }
}

static void draw_preemption_mark(int x, int y, int size)
{
    printf("<path d=\"M%d %dl-%d -%dh%dz\"/>\n", x, y, size / 2, size, size / 2 * 2);
}

static void label_rows(const struct picture *picture)
{
    int labelled = 0; // the top of the last row that has its name
    for (size_t i = 0; i < picture->timeline->lane_count; i++) {
        const struct row *row = picture->sorted[i];
        if (has_heading(picture, i)) {
            const struct process *process = &picture->timeline->processes[row->lane->process];
            printf("<text x=\"12\" y=\"%d\" font-weight=\"bold\">", row->top - 7);
            print_text(process->file, 90);
            print_signal(process);
            printf("%s</text>\n", process->truncated ? " (recording stopped)" : "");
        }
        if (row->top - labelled >= LETTER_HEIGHT) {
            printf("<text x=\"12\" y=\"%d\" font-size=\"11\">", row->top + picture->spacing.bar / 2 + 4);
            print_text(row->lane->name, 14);
            puts("</text>");
            labelled = row->top;
        }
        for (int mark = 0; mark < MARKS; mark++)
            if (row->marks[mark])
                draw_preemption_mark(row->marks[mark], row->top, (int)fmin(fmax(picture->spacing.gap, 4), 8));
    }
}

// The white line under it keeps it visible on a dark bar.
static void draw_arrow(const char *path)
{
    printf("<g fill=\"none\" pointer-events=\"none\"><path d=\"%s\" stroke=\"#fff\" stroke-width=\"2.6\"/>"
           "<path d=\"%s\" stroke=\"#24292f\" marker-end=\"url(#head)\"/></g>\n",
           path, path);
}

// Each joins the edges of its bars that face each other, or within a lane their lower edges, so as to cover little.
static void draw_arrows(const struct picture *picture)
{
    puts("<marker id=\"head\" markerWidth=\"9\" markerHeight=\"9\" refX=\"7\" refY=\"4.5\" orient=\"auto\">"
         "<path d=\"M1 1L8 4.5L1 8z\" stroke=\"#fff\" stroke-width=\"0.6\"/></marker>");
    int bar = picture->spacing.bar, inset = bar / 4;
    for (size_t i = 0; i < picture->arrows.drawn_count; i++) {
        const struct arrow *arrow = picture->arrows.drawn[i];
        double from = LEFT + column_of(picture, arrow->times[0]) - 3,
               to = LEFT + column_of(picture, arrow->times[1]) + 3;
        int start = picture->rows[arrow->lanes[0]].top, end = picture->rows[arrow->lanes[1]].top;
        if (start == end)
            draw_arrow(format_text("M%.1f %dC%.1f %d %.1f %d %.1f %d", from, start + bar - inset, from, start + bar + 9,
                                   to, end + bar + 9, to, end + bar - inset));
        else
            draw_arrow(format_text("M%.1f %dL%.1f %d", from, start + (start < end ? bar - inset : inset), to,
                                   end + (start < end ? inset : bar - inset)));
    }
}

static const char *note_on_arrows(const struct arrows *arrows)
{
    if (arrows->drawn_count == arrows->in_view)
        return format_text("arrows: dependences (%zu)", arrows->in_view);
    if (arrows->drawn_count)
        return format_text(
            "arrows: only the chain of dependences that ends last (%zu of %zu); zoom in with --from and --to",
            arrows->drawn_count, arrows->in_view);
    return format_text("%zu dependences not drawn; zoom in with --from and --to", arrows->in_view);
}

// Not for the few slivers that any trace has.
static bool explains_bins(const struct picture *picture)
{
    return picture->thin_width > 4 * THINNEST_BAR;
}

// Of the lines that draw_legend writes.
static int legend_height(const struct picture *picture)
{
    return LEGEND_PITCH * ((int)picture->legend.count + (picture->preemptions > 0) + (picture->arrows.in_view > 0) +
                           explains_bins(picture));
}

static void draw_note(int *y, const char *text)
{
    printf("<text x=\"%d\" y=\"%d\">%s</text>\n", LEFT + 20, *y, text);
    *y += LEGEND_PITCH;
}

static void draw_legend(const struct picture *picture)
{
    int y = picture->bottom + AXIS_HEIGHT + 6;
    for (size_t i = 0; i < picture->legend.count; i++, y += LEGEND_PITCH) {
        const struct shade *shade = &picture->legend.shades[i];
        printf("<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" fill=\"%s\"/><text x=\"%d\" y=\"%d\">%s", LEFT,
               y - 10, shade->colour.fill, LEFT + 20, y, shade->label);
        print_end_of_text(shade->name, 63);
        if (shade->other_names)
            printf(" and %zu more", shade->other_names);
        printf(", %s in %zu slice%s</text>\n", duration(1000 * shade->time).text, shade->slices, plural(shade->slices));
    }
    if (picture->preemptions) {
        draw_preemption_mark(LEFT + 6, y, 8);
        draw_note(&y, format_text("preemption (%zu)", picture->preemptions));
    }
    if (picture->arrows.in_view)
        draw_note(&y, note_on_arrows(&picture->arrows));
    if (explains_bins(picture))
        draw_note(&y, "where slices are too thin to draw, a colour's height is its share of the time");
}

static void draw_title(const struct picture *picture)
{
    const struct timeline *timeline = picture->timeline;
    printf("<text x=\"12\" y=\"22\"><tspan font-weight=\"bold\">");
    print_text(timeline->processes->program, 40);
    printf("</tspan>, %s", duration(1000 * (picture->view.to - picture->view.from)).text);
    if (timeline->process_count == 1)
        print_signal(timeline->processes);
    if (timeline->process_count > 1)
        printf("; %zu processes, each timed from its own first OpenMP call", timeline->process_count);
    else if (timeline->processes->truncated)
        printf("; recording stopped before the end");
    puts("</text>");
}

static void draw_svg(const struct picture *picture)
{
    const struct timeline *timeline = picture->timeline;
    int height = picture->bottom + AXIS_HEIGHT + legend_height(picture);
    printf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
           "font-family=\"sans-serif\" font-size=\"12\" fill=\"#24292f\">\n"
           "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
           WIDTH, height, WIDTH, height);
    draw_title(picture);
    draw_axis(picture);
    for (size_t i = 0; i < timeline->lane_count; i++)
        draw_bins(picture, picture->sorted[i]);
    for (size_t i = 0; i < timeline->slice_count; i++)
        if (view_holds(picture->view, &timeline->slices[i]))
            draw_bar(picture, &timeline->slices[i]);
    if (picture->arrows.drawn_count)
        draw_arrows(picture);
    label_rows(picture);
    draw_legend(picture);
    puts("</svg>");
}

void draw_timeline(const struct timeline *timeline, struct view view, bool in_html)
{
    struct picture picture = {.timeline = timeline,
                              .view = view,
                              .legend = make_legend(timeline, view),
                              .arrows = choose_arrows(timeline, view)};
    lay_out_rows(&picture);
    for (size_t i = 0; i < timeline->slice_count; i++)
        if (view_holds(view, &timeline->slices[i]))
            tally_slice(&picture, &timeline->slices[i]);
    if (in_html)
        puts("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"/><title>libulmt timeline</title>\n"
             "<style>svg { width: 100%; height: auto }</style></head><body>");
    draw_svg(&picture);
    if (in_html)
        puts("</body></html>");
}
