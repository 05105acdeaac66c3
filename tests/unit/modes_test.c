#include "tests/support/unit.h"

#include "utils/analysis/system/modes.h"

enum { A = 1, B = 2, THREADS = 8, CPUS = 3 };

struct ended_frame {
    struct mode_frame frame;
    uint64_t end_ns;
};

struct rig {
    struct modes modes;
    struct kernel_thread threads[THREADS];
    struct kernel_symbol symbol;
    ARRAY(struct ended_frame) frames;
    ARRAY(struct task_totals) tasks; /* as they retire */
    size_t entered;
    uint32_t cpu;
};

static void on_enter(void *context, const struct task *task, const struct mode_frame *frame)
{
    assert_ptr_equal(frame, array_last(&task->frames));
    ((struct rig *)context)->entered++;
}

static void on_leave(void *context, const struct task *task, const struct mode_frame *frame,
                     uint64_t end_ns)
{
    assert_ptr_equal(frame, array_last(&task->frames));
    assert_int_equal(frame->own_ns + frame->interrupted_ns + frame->preempted_ns + frame->asleep_ns,
                     end_ns - frame->start_ns);
    array_add(&((struct rig *)context)->frames, {*frame, end_ns});
}

static void on_retire(void *context, const struct task *task)
{
    array_add(&((struct rig *)context)->tasks, task->totals);
}

static void start(struct rig *rig, bool is_system_wide)
{
    *rig = (struct rig){.modes = {.listener = {rig, on_enter, on_leave, on_retire},
                                  .has_system_calls = true,
                                  .is_system_wide = is_system_wide}};
    for (uint32_t tid = 0; tid < THREADS; tid++)
        rig->threads[tid] = (struct kernel_thread){.pid = tid, .tid = tid};
    modes_add(&rig->modes, &(struct kernel_event){.kind = KERNEL_START});
}

static void send_event(struct rig *rig, uint64_t time_ns, uint32_t tid, struct kernel_event event)
{
    event.time_ns = time_ns;
    event.cpu = rig->cpu;
    event.thread = &rig->threads[tid];
    event.symbol = &rig->symbol;
    modes_add(&rig->modes, &event);
}

#define AT(time_ns, tid, ...)                                                                      \
    send_event(&rig, time_ns, tid, (struct kernel_event){.kind = __VA_ARGS__})
#define ENTER(time_ns, tid, which, number) AT(time_ns, tid, KERNEL_ENTER, which, .id = (number))
#define LEAVE(time_ns, tid, which, number) AT(time_ns, tid, KERNEL_LEAVE, which, .id = (number))

static void stop(struct rig *rig, uint64_t time_ns)
{
    modes_add(&rig->modes, &(struct kernel_event){.kind = KERNEL_STOP, .time_ns = time_ns});
    assert_int_equal(rig->entered, rig->frames.count);
}

static void finish(struct rig *rig)
{
    modes_deinit(&rig->modes);
    array_free(&rig->frames);
    array_free(&rig->tasks);
}

#define assert_times(ns, ...)                                                                      \
    do {                                                                                           \
        const uint64_t expected[STATES] = {__VA_ARGS__};                                           \
        for (int i = 0; i < STATES; i++)                                                           \
            assert_int_equal((ns)[i], expected[i]);                                                \
    } while (0)

static const struct ended_frame *first_of(const struct rig *rig, enum mode mode)
{
    array_for_each(ended, &rig->frames)
        if (ended->frame.mode == mode)
            return ended;
    abort();
}

TEST(nested_time_is_charged_once)
{
    const struct mode_frame *call;
    struct rig rig;

    start(&rig, false);
    AT(0, A, KERNEL_EXEC);
    ENTER(100, A, MODE_SYSCALL, 0);
    ENTER(110, A, MODE_FAULT, 0x1000);
    ENTER(115, A, MODE_SOFTIRQ, 1);
    ENTER(117, A, MODE_TIMER, 77);
    ENTER(120, A, MODE_IRQ, 9);
    ENTER(121, A, MODE_HRTIMER, 88);
    LEAVE(123, A, MODE_HRTIMER, 88);
    LEAVE(127, A, MODE_IRQ, 9);
    LEAVE(130, A, MODE_TIMER, 77);
    LEAVE(135, A, MODE_SOFTIRQ, 1);
    LEAVE(140, A, MODE_FAULT, 0x1000);
    AT(150, A, KERNEL_SLEEP);
    AT(400, B, KERNEL_WAKE, .id = A);
    rig.cpu = 1;
    AT(450, A, KERNEL_RUN);
    AT(460, A, KERNEL_PREEMPT);
    AT(490, A, KERNEL_RUN);
    AT(500, A, KERNEL_LEAVE, MODE_SYSCALL, .value = -2);
    AT(1000, A, KERNEL_EXIT);
    stop(&rig, 2000);

    assert_int_equal(rig.tasks.count, 1);
    assert_times(rig.tasks.items[0].ns, [STATE_USER] = 600, [STATE_SYSTEM] = 40, [STATE_FAULT] = 10,
                 [STATE_IRQ] = 7, [STATE_SOFTIRQ] = 13, [STATE_ASLEEP] = 250, [STATE_WAITING] = 50,
                 [STATE_PREEMPTED] = 30);
    assert_int_equal(rig.tasks.items[0].migrations, 1);
    assert_int_equal(rig.tasks.items[0].wakeups.max_ns, 50);
    call = &first_of(&rig, MODE_SYSCALL)->frame;
    assert_true(frame_is_exact(call));
    assert_int_equal(call->result, -2);
    assert_int_equal(call->own_ns, 50);
    assert_int_equal(call->interrupted_ns, 20);
    assert_int_equal(call->asleep_ns, 300);
    assert_int_equal(first_of(&rig, MODE_TIMER)->frame.own_ns, 6);
    assert_int_equal(first_of(&rig, MODE_SOFTIRQ)->frame.own_ns, 7);
    finish(&rig);
}

TEST(a_trace_starts_and_ends_inside_modes)
{
    struct rig rig;

    start(&rig, true);
    LEAVE(10, A, MODE_IRQ, 5);
    LEAVE(30, A, MODE_SYSCALL, 7);
    ENTER(70, A, MODE_SYSCALL, 8);
    AT(80, A, KERNEL_SLEEP);
    AT(81, 0, KERNEL_RUN);
    ENTER(95, 0, MODE_IRQ, 5);
    stop(&rig, 100);

    assert_times(rig.modes.cpus.items[0]->ns, [STATE_USER] = 40, [STATE_SYSTEM] = 41,
                 [STATE_IDLE] = 14, [STATE_IRQ] = 5);
    assert_times(
        rig.tasks.items[0].ns, [STATE_USER] = 40, [STATE_SYSTEM] = 40, [STATE_ASLEEP] = 20);
    assert_int_equal(first_of(&rig, MODE_SYSCALL)->frame.id, 8);
    assert_true(first_of(&rig, MODE_SYSCALL)->frame.is_cut);
    assert_false(frame_is_exact(&first_of(&rig, MODE_IRQ)->frame));
    finish(&rig);
}

TEST(a_trace_starts_and_ends_inside_switches)
{
    struct rig rig;

    start(&rig, true);
    AT(7, 0, KERNEL_RUN);
    AT(80, 0, KERNEL_PREEMPT);
    /* Where events were lost, the switch may have ended long ago. */
    rig.cpu = 1;
    AT(81, 0, KERNEL_LOST, .id = 85, .value = 9);
    AT(85, 0, KERNEL_RUN);
    AT(90, 0, KERNEL_PREEMPT);
    AT(90, 0, KERNEL_LOST, .id = 100, .value = 9);
    stop(&rig, 100);

    assert_times(rig.modes.cpus.items[0]->ns, [STATE_SYSTEM] = 27, [STATE_IDLE] = 73);
    assert_times(rig.modes.cpus.items[1]->ns, [STATE_UNKNOWN] = 95, [STATE_IDLE] = 5);
    finish(&rig);
}

TEST(a_fault_that_fails_is_charged_nothing)
{
    struct rig rig;

    start(&rig, false);
    AT(0, A, KERNEL_RUN);
    AT(10, A, KERNEL_ENTER, MODE_FAULT, FLAG_USER, .id = 0);
    AT(20, A, KERNEL_PREEMPT);
    AT(30, A, KERNEL_RUN);
    AT(500, A, KERNEL_ENTER, MODE_FAULT, FLAG_USER, .id = 0);
    LEAVE(503, A, MODE_FAULT, 0);
    stop(&rig, 600);

    assert_times(
        rig.tasks.items[0].ns, [STATE_USER] = 587, [STATE_FAULT] = 3, [STATE_PREEMPTED] = 10);
    assert_false(first_of(&rig, MODE_FAULT)->frame.ended);
    finish(&rig);
}

TEST(a_loss_makes_time_unknown)
{
    struct rig rig;

    start(&rig, true);
    ENTER(10, B, MODE_SYSCALL, 0);
    AT(20, B, KERNEL_SLEEP);
    AT(20, A, KERNEL_RUN);
    ENTER(30, A, MODE_SYSCALL, 1);
    AT(40, 0, KERNEL_LOST, .id = 100, .value = 9);
    /* Either may be the end of a later call of the same kind. */
    LEAVE(100, A, MODE_SYSCALL, 1);
    AT(110, A, KERNEL_PREEMPT);
    AT(110, B, KERNEL_RUN);
    LEAVE(120, B, MODE_SYSCALL, 0);
    ENTER(130, B, MODE_SYSCALL, 2);
    LEAVE(135, B, MODE_SYSCALL, 2);
    stop(&rig, 140);

    array_for_each(ended, &rig.frames)
        if (ended->frame.mode == MODE_SYSCALL)
            assert_int_equal(frame_is_exact(&ended->frame), ended->frame.id == 2);
    assert_times(
        rig.modes.cpus.items[0]->ns, [STATE_USER] = 45, [STATE_SYSTEM] = 35, [STATE_UNKNOWN] = 60);
    assert_times(rig.tasks.items[0].ns, [STATE_USER] = 20, [STATE_SYSTEM] = 10,
                 [STATE_UNKNOWN] = 60, [STATE_PREEMPTED] = 30);
    assert_times(
        rig.tasks.items[1].ns, [STATE_USER] = 25, [STATE_SYSTEM] = 25, [STATE_UNKNOWN] = 90);
    finish(&rig);
}

TEST(unknown_ids_change_nothing)
{
    struct rig rig;

    start(&rig, false);
    ENTER(0, A, MODE_SYSCALL, 451);
    LEAVE(1, A, MODE_SOFTIRQ, 99);
    LEAVE(2, A, MODE_WORK, 0xdead);
    AT(3, A, KERNEL_WAKE, .id = 12345);
    AT(4, A, KERNEL_WAKE, .id = UINT64_MAX);
    LEAVE(5, B, MODE_FUNCTION, 0);
    LEAVE(10, A, MODE_SYSCALL, 451);
    stop(&rig, 10);

    assert_int_equal(rig.frames.count, 1);
    assert_true(frame_is_exact(&rig.frames.items[0].frame));
    assert_int_equal(rig.tasks.count, 1);
    assert_times(rig.tasks.items[0].ns, [STATE_SYSTEM] = 10);
    finish(&rig);
}

TEST(a_reused_id_is_a_new_thread)
{
    struct rig rig;

    start(&rig, false);
    ENTER(0, B, MODE_SYSCALL, 60);
    AT(5, B, KERNEL_EXIT);
    AT(100, A, KERNEL_FORK, .id = B, .value = B);
    rig.cpu = 1;
    AT(120, B, KERNEL_RUN);
    LEAVE(130, B, MODE_SYSCALL, 60);
    stop(&rig, 200);

    assert_int_equal(rig.tasks.count, 3);
    assert_times(rig.tasks.items[0].ns, [STATE_SYSTEM] = 5);
    assert_times(
        rig.tasks.items[2].ns, [STATE_WAITING] = 20, [STATE_SYSTEM] = 10, [STATE_USER] = 70);
    assert_int_equal(rig.tasks.items[2].migrations, 0);
    assert_int_equal(first_of(&rig, MODE_SYSCALL)->end_ns, 5);
    finish(&rig);
}

TEST(a_thread_that_execs_goes_on_as_its_leader)
{
    struct rig rig;

    start(&rig, false);
    rig.threads[B].pid = A;
    AT(0, A, KERNEL_RUN);
    AT(10, A, KERNEL_EXIT);
    rig.cpu = 1;
    ENTER(20, B, MODE_SYSCALL, 59);
    AT(30, A, KERNEL_EXEC);
    LEAVE(35, A, MODE_SYSCALL, 59);
    stop(&rig, 100);

    assert_int_equal(rig.tasks.count, 3);
    assert_times(rig.tasks.items[1].ns, [STATE_SYSTEM] = 5, [STATE_USER] = 65);
    assert_times(rig.tasks.items[2].ns, [STATE_SYSTEM] = 10);
    finish(&rig);
}

TEST(functions_that_straddle_a_mode_still_nest)
{
    struct rig rig;

    start(&rig, false);
    AT(0, A, KERNEL_ENTER, MODE_FAULT, FLAG_USER, .id = 8);
    ENTER(1, A, MODE_FUNCTION, 0);
    ENTER(2, A, MODE_FUNCTION, 1);
    AT(3, A, KERNEL_SLEEP);
    LEAVE(4, A, MODE_FUNCTION, 1);
    ENTER(5, A, MODE_FUNCTION, 1);
    AT(50, A, KERNEL_RUN);
    LEAVE(51, A, MODE_FUNCTION, 1);
    LEAVE(60, A, MODE_FAULT, 8);
    LEAVE(62, A, MODE_FUNCTION, 0);
    stop(&rig, 70);

    assert_int_equal(rig.frames.count, 4);
    array_for_each(ended, &rig.frames) {
        assert_true(frame_is_exact(&ended->frame));
        assert_int_equal(ended->end_ns, ended - rig.frames.items < 2 ? 50 : 62);
    }
    finish(&rig);
}

TEST(depth_is_bounded)
{
    struct rig rig;

    start(&rig, false);
    for (int i = 0; i < 4 * DEEPEST_MODES; i++)
        ENTER(i, A, MODE_IRQ, i);
    stop(&rig, 5000);
    assert_int_equal(rig.frames.count, DEEPEST_MODES);
    finish(&rig);
}

/* Whatever comes, each CPU's time adds up, and the threads' time on the CPUs is among it. */
TEST(any_events_add_up)
{
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round, now_ns = 0, on_cpus_ns = 0, of_tasks_ns = 0;
        struct rig rig;

        start(&rig, round % 2);
        rig.modes.forgets_exited = round % 3 == 0;
        for (int i = 0; i < 500; i++) {
            struct kernel_event event = {.kind = 1 + random_below(&seed, KERNEL_EVENT_KINDS + 7)};

            if (event.kind >= KERNEL_EVENT_KINDS)
                event.kind = KERNEL_ENTER + event.kind % 2;
            event.mode = 1 + random_below(&seed, STORED_MODES - 1);
            event.id = event.value = random_below(&seed, THREADS);
            rig.cpu = random_below(&seed, 5) ? rig.cpu : random_below(&seed, CPUS);
            now_ns += random_below(&seed, 10);
            send_event(&rig, now_ns, random_below(&seed, 5) ? rig.cpu + 1 : event.id, event);
        }
        stop(&rig, now_ns);
        array_for_each(cpu, &rig.modes.cpus) {
            uint64_t sum_ns = 0;

            for (int i = 0; *cpu && i < STATES; i++) {
                assert_in_range((*cpu)->ns[i], 0, now_ns);
                sum_ns += (*cpu)->ns[i];
                on_cpus_ns += i < STATE_IDLE ? (*cpu)->ns[i] : 0;
            }
            assert_int_equal(sum_ns, *cpu ? now_ns : 0);
        }
        array_for_each(task, &rig.tasks)
            for (int i = 0; i < STATE_IDLE; i++)
                of_tasks_ns += task->ns[i];
        assert_in_range(of_tasks_ns, 1, on_cpus_ns);
        finish(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_time_is_charged_once),
        cmocka_unit_test(a_trace_starts_and_ends_inside_modes),
        cmocka_unit_test(a_trace_starts_and_ends_inside_switches),
        cmocka_unit_test(a_fault_that_fails_is_charged_nothing),
        cmocka_unit_test(a_loss_makes_time_unknown),
        cmocka_unit_test(unknown_ids_change_nothing),
        cmocka_unit_test(a_reused_id_is_a_new_thread),
        cmocka_unit_test(a_thread_that_execs_goes_on_as_its_leader),
        cmocka_unit_test(functions_that_straddle_a_mode_still_nest),
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(any_events_add_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
