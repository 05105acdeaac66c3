#include "cmd/record/ring/short_calls.h"

#include "utils/catalog/catalog.h"
#include "utils/trace/kernel/event.h"

static bool names_time_off_cpu(const struct filters *filters, const struct trigger *trigger)
{
    AUTO_FREE char *asleep = label_off_cpu(SCHEDULE_SYMBOL, FUNCTION_ASLEEP);
    AUTO_FREE char *preempted = label_off_cpu(SCHEDULE_SYMBOL, FUNCTION_PREEMPTED);
    AUTO_FREE char *aliases = format_text("%s\n%s", asleep, preempted);
    struct function_names names;
    struct pattern pattern;
    struct error error;
    bool matches;

    /* A copy, since the trigger's own remembers what it has matched. */
    if (!pattern_init(&pattern, trigger->pattern_text, filters->match, &error))
        return true;
    function_names_init(
        &names, (struct function_identity){SCHEDULE_SYMBOL, KERNEL_MODULE, aliases, .file = ""});
    matches = pattern_matches(&pattern, &names);
    function_names_deinit(&names);
    pattern_deinit(&pattern);
    return matches;
}

uint64_t short_call_ns(const struct filters *filters, bool has_kernel_events)
{
    uint64_t ns = filters->least_ns;

    array_for_each(trigger, &filters->triggers) {
        /* The runtime cannot see that a call has some of the kernel's work inside it. */
        if (trigger->rule.effects & WANTED_EFFECTS &&
            (has_kernel_events || names_time_off_cpu(filters, trigger)))
            return 0;
        if (trigger->rule.effects & EFFECT_TIME)
            ns = MIN(ns, trigger->rule.least_ns);
    }
    return filters_effects(filters) & EFFECT_CALLER ? UINT64_MAX : ns;
}
