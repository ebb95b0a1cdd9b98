#include "cli/arrows.h"

static bool is_in_view(const struct arrow *arrow, struct view view)
{
    return arrow->complete && arrow->times[0] >= view.from && arrow->times[1] <= view.to;
}

static bool leads_to(const struct timeline *timeline, const struct arrow *arrow, const struct arrow *next)
{
    return arrow->tasks[1] == next->tasks[0] &&
           timeline->lanes[arrow->lanes[1]].process == timeline->lanes[next->lanes[0]].process;
}

static bool is_later(const struct arrow *one, const struct arrow *other)
{
    return one->times[1] > other->times[1] || (one->times[1] >= other->times[1] && one->times[0] > other->times[0]);
}

// Of those that lead to `next`, or of all if that is NULL.
static const struct arrow *latest_arrow(const struct timeline *timeline, struct view view, const struct arrow *next)
{
    const struct arrow *latest = NULL;
    for (size_t i = 0; i < timeline->arrow_count; i++) {
        const struct arrow *arrow = &timeline->arrows[i];
        if (is_in_view(arrow, view) && (!next || leads_to(timeline, arrow, next)) &&
            (!latest || is_later(arrow, latest)))
            latest = arrow;
    }
    return latest;
}

struct arrows choose_arrows(const struct timeline *timeline, struct view view)
{
    struct arrows arrows = {0};
    for (size_t i = 0; i < timeline->arrow_count; i++)
        if (is_in_view(&timeline->arrows[i], view) && arrows.in_view++ < MOST_ARROWS)
            arrows.drawn[arrows.drawn_count++] = &timeline->arrows[i];
    if (arrows.in_view <= MOST_ARROWS)
        return arrows;
    arrows.drawn_count = 0;
    for (const struct arrow *link = NULL; (link = latest_arrow(timeline, view, link));) {
        if (arrows.drawn_count == MOST_ARROWS)
            return (struct arrows){.in_view = arrows.in_view};
        arrows.drawn[arrows.drawn_count++] = link;
    }
    return arrows;
}
