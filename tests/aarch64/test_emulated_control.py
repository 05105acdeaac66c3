"""The ring, triggers and ftr.h, by the tests that check them on x86-64."""
import signal

import pytest

import emulation
import recording
import test_record_bounds as bounds
import test_record_filters as filters

FLAGS = f"-O2 -g -pg {emulation.PROTECTED}"


@pytest.fixture
def app(tmp_path):
    recording.build(tmp_path, "long_run.c", flags=FLAGS)
    return tmp_path


def test_the_ring_after_a_crash(tmp_path):
    bounds.test_the_ring_has_the_last_calls_and_the_whole_stack(tmp_path, "O2-pg", signal.SIGSEGV)


def test_snapshots_by_a_trigger_and_from_the_program(app):
    bounds.test_snapshots_share_a_file_and_count_no_call_twice(app, 1000, 1)


def test_triggers_switch_every_thread(tmp_path):
    filters.test_one_thread_switches_all(tmp_path, FLAGS)


def test_a_condition_on_an_argument(app):
    filters.test_a_condition_records_the_argument_that_it_needs(app)


def test_marks_spans_and_switching_from_the_program(tmp_path):
    filters.test_marks_spans_and_switching_from_the_program(tmp_path, "gcc", FLAGS)
