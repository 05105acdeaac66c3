/* Replaces a running recording's filters and patterns, in every part that depends on them. */
#include "arch/contract/tool/decoder.h"
#include "cmd/record/recorder.h"

static bool has_patterns(const struct patch_choice *choice)
{
    return choice->wanted.compiled.count || choice->excluded.compiled.count;
}

bool refilter_check(struct controller *self)
{
    const struct record_options *options = self->recorder->options;
    const struct control_request *request = &self->request;
    AUTO_FREE char *filters = filters_text(&request->filters);
    struct error error;

    if (options->is_profile && *filters)
        reply_refuse(&self->reply, "--profile counts every call, so only its -P and -U can change; "
                                   "give the filters to 'ftr report'");
    else if (filters_effects(&request->filters) & SNAPSHOT_EFFECTS && !options->ring_size)
        reply_refuse(
            &self->reply,
            "a snapshot is of a ring, and --ring cannot be added to a recording that is running");
    else if (request->patching.wanted.compiled.count && !arch_load_decoder(&error))
        reply_refuse(&self->reply, "-P needs a disassembler, but %s", error.text);
    return !self->reply.outcome;
}

/* They are what the ring is for, and so stay unless others are given. */
static void keep_snapshot_triggers(struct filters *filters, const struct filters *old)
{
    if (filters_effects(filters) & EFFECT_SNAPSHOT_OVER)
        return;
    array_for_each(trigger, &old->triggers)
        if (trigger->rule.effects & EFFECT_SNAPSHOT_OVER)
            array_add(&filters->triggers,
                      {trigger->option, copy_text(trigger->typed), copy_text(trigger->pattern_text),
                       pattern_copy(&trigger->pattern), .rule = trigger->rule});
}

static void take_filters(struct controller *self)
{
    struct record_options *options = self->recorder->options;
    struct filters old = options->filters, *filters = &options->filters;

    *filters = self->request.filters;
    keep_snapshot_triggers(filters, &old);
    filters->starts_off = old.starts_off;
    filters->kernel_only = old.kernel_only;
    filters->kernel_full = old.kernel_full;
    /* Library calls that were left out from the start have no patches. */
    filters->no_library_calls |=
        (self->has_first_filters ? &self->first_filters : &old)->no_library_calls;
    self->request.filters = self->has_first_filters ? old : (struct filters){0};
    if (!self->has_first_filters)
        self->first_filters = old;
    self->has_first_filters = true;
}

static void take_patterns(struct controller *self)
{
    struct record_options *options = self->recorder->options;
    struct patch_choice old = options->patching, *choice = &options->patching;

    choice->wanted = self->request.patching.wanted;
    choice->excluded = self->request.patching.excluded;
    choice->least_size = options->filters.least_size;
    choice->is_implied &= !choice->wanted.compiled.count;
    /* -U alone takes functions away from those of -P. */
    array_for_each(pattern, &old.wanted.compiled)
        if (!self->request.patching.wanted.compiled.count)
            array_add(&choice->wanted.compiled, pattern_copy(pattern));
    self->request.patching = self->has_first_patterns ? old : (struct patch_choice){0};
    if (!self->has_first_patterns)
        self->first_patterns = old;
    self->has_first_patterns = true;
    patcher_choose_again(&self->recorder->patcher, choice);
}

/* Whether the program could miss a call, or a trigger, if it learnt of them late. */
static bool runtime_has_part(const struct recorder *recorder)
{
    return recorder->session->settings.filter.is_used ||
           filters_need_runtime(&recorder->options->filters);
}

static void follow_filters(struct recorder *recorder)
{
    struct pool_settings *settings = &recorder->session->settings;
    struct pool_settings now = recorder_settings(recorder->options);
    struct pool_settings *stated = &recorder->session->pool->settings;

    stated->filter = recorder->plans.filter = settings->filter = now.filter;
    stated->has_wanted_calls = settings->has_wanted_calls = now.has_wanted_calls;
    stated->asks_for_plans = settings->asks_for_plans = now.asks_for_plans;
    recorder->plans.marks_wanted_calls = now.has_wanted_calls;
    recorder->rings.short_call_ns = recorder_compacts_under_ns(recorder->options);
    record_filter_renew(&recorder->filter, !recorder->options->patching.no_library_calls);
    array_for_each(stream, &recorder->streams.all)
        if ((*stream)->tracker.announced)
            record_filter_renew_thread(&recorder->filter, &(*stream)->tracker.thread,
                                       &(*stream)->tracker.encoder);
    plans_renew(&recorder->plans);
    context_finder_follow_filters(&recorder->context, recorder->options->filters.depth);
    recorder->switches.may_finish |= actions_for(recorder->rules.effects) & ACTION_FINISH;
    shared_add(&recorder->session->pool->filter_changes, 1);
}

void refilter(struct controller *self)
{
    struct recorder *recorder = self->recorder;

    self->wakes_all = self->repatches = has_patterns(&self->request.patching);
    if (!recorder->options->is_profile) {
        self->wakes_all |= runtime_has_part(recorder);
        take_filters(self);
        follow_filters(recorder);
        self->wakes_all |= runtime_has_part(recorder);
    }
    if (self->repatches)
        take_patterns(self);
    switches_cut(&recorder->switches);
}

void refilter_restore(struct controller *self)
{
    struct record_options *options = self->recorder->options;

    if (self->has_first_filters) {
        filters_deinit(&options->filters);
        options->filters = self->first_filters;
    }
    if (self->has_first_patterns) {
        patch_choice_deinit(&options->patching);
        options->patching = self->first_patterns;
    }
}
