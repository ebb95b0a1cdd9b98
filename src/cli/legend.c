// No two colours differ only in red against green. Priorities grow darker with urgency, so that they keep their order
// without any hue; constructs have colours from Okabe and Ito's palette. No colour is used twice: where there are too
// few, neighbouring priorities share one, as do the constructs that ran least. test/cli/picture.py measures how far
// apart they are to colour-blind eyes.
#include "cli/legend.h"

#include "base/message.h"
#include "cli/command.h"

#include <math.h>

#define DARK "#000"
#define LIGHT "#fff"

static const struct colour implicit_colour = {"#d0d0d0", DARK};
static const struct colour priority_colours[] = {
    {"#1b1b4d", LIGHT}, {"#2166c0", LIGHT}, {"#5aa9e6", DARK}, {"#e69f00", DARK}, {"#f5e05a", DARK}};
static const struct colour construct_colours[] = {{"#0072b2", LIGHT}, {"#e69f00", DARK}, {"#56b4e9", DARK},
                                                  {"#a33f00", LIGHT}, {"#f0e442", DARK}, {"#303030", LIGHT}};

// What the view holds of one series.
struct share {
    const struct series *series;
    size_t slices;
    double time;
    double whole_time; // in view or not
    const struct colour *colour;
};

static long urgency(const struct share *share)
{
    return share->series->implicit ? -1 : share->series->priority;
}

static int by_urgency_then_time(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    if (urgency(a) != urgency(b))
        return urgency(a) < urgency(b) ? 1 : -1;
    return (a->whole_time < b->whole_time) - (a->whole_time > b->whole_time);
}

// Of every series, the most urgent first.
static struct share *survey(const struct timeline *timeline, struct view view)
{
    struct share *shares = checked(calloc(timeline->series_count, sizeof *shares));
    for (const struct slice *slice = timeline->slices; slice < timeline->slices + timeline->slice_count; slice++) {
        struct share *share = &shares[slice->series];
        share->series = &timeline->series[slice->series];
        share->whole_time += slice->end - slice->begin;
        if (!view_holds(view, slice))
            continue;
        share->slices++;
        share->time += fmin(slice->end, view.to) - fmax(slice->begin, view.from);
    }
    qsort(shares, timeline->series_count, sizeof *shares, by_urgency_then_time);
    return shares;
}

static bool starts_level(const struct share *shares, size_t i)
{
    return !shares[i].series->implicit && (i == 0 || urgency(&shares[i]) != urgency(&shares[i - 1]));
}

// `level` counts from the most urgent. The two ends of the scale are always used.
static const struct colour *colour_of_level(size_t level, size_t levels)
{
    size_t colours = COUNT_OF(priority_colours);
    return &priority_colours[levels > colours ? level * colours / levels : level * (colours - 1) / (levels - 1)];
}

static const char *label_of(const struct share *first, const struct share *last, bool by_priority)
{
    if (first->series->implicit)
        return "implicit tasks: ";
    if (!by_priority)
        return "";
    if (urgency(first) == urgency(last))
        return format_text("priority %ld: ", urgency(first));
    return format_text("priority %ld to %ld: ", urgency(last), urgency(first));
}

static struct shade shade_for(const struct share *first, const struct share *last, bool by_priority)
{
    struct shade shade = {.label = label_of(first, last, by_priority)};
    json_t *times = json_object(); // by name: one construct may have many priorities
    double longest = -1;
    for (const struct share *share = first; share <= last; share++) {
        const char *name = share->series->name;
        double time = json_number_value(json_object_get(times, name)) + share->time;
        json_object_set_new(times, name, json_real(time));
        if (time > longest) {
            longest = time;
            shade.name = name;
        }
        shade.slices += share->slices;
        shade.time += share->time;
    }
    shade.other_names = json_object_size(times) - 1;
    json_decref(times);
    return shade;
}

struct legend make_legend(const struct timeline *timeline, struct view view)
{
    size_t count = 0, levels = 0;
    struct share *shares = survey(timeline, view);
    for (size_t i = 0; i < timeline->series_count; i++)
        levels += starts_level(shares, i);
    for (size_t i = 0, level = 0; i < timeline->series_count; i++) {
        level += i && starts_level(shares, i);
        if (shares[i].series->implicit)
            shares[i].colour = &implicit_colour;
        else if (levels > 1)
            shares[i].colour = colour_of_level(level, levels);
        else
            shares[i].colour =
                &construct_colours[i < COUNT_OF(construct_colours) ? i : COUNT_OF(construct_colours) - 1];
    }
    for (size_t i = 0; i < timeline->series_count; i++)
        if (shares[i].slices)
            shares[count++] = shares[i];
    struct legend legend = {.shade_of = checked(calloc(timeline->series_count + 1, 1))};
    for (size_t i = 0, first = 0; i < count; i++) {
        legend.shade_of[shares[i].series - timeline->series] = (uint8_t)legend.count;
        if (i + 1 < count && shares[i + 1].colour == shares[i].colour)
            continue;
        ASSERT(legend.count < MOST_SHADES);
        legend.shades[legend.count] = shade_for(&shares[first], &shares[i], levels > 1);
        legend.shades[legend.count++].colour = *shares[i].colour;
        first = i + 1;
    }
    free(shares);
    return legend;
}
