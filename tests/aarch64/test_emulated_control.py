"""The ring, triggers and ftr.h, with the same checks as on x86-64."""
import signal

import pytest

import emulation
import long_run
import recording

FLAGS = f"-O2 -g -pg {emulation.PROTECTED}"


@pytest.fixture
def app(tmp_path):
    recording.build(tmp_path, "long_run.c", flags=FLAGS)
    return tmp_path


def test_the_ring_after_a_crash(tmp_path):
    long_run.check_ring_after_death(tmp_path, "O2-pg", signal.SIGSEGV)


def test_snapshots_by_a_trigger_and_from_the_program(app):
    long_run.check_snapshots(app, 1000, 1)


def test_triggers_switch_every_thread(tmp_path):
    long_run.check_one_thread_switches_all(tmp_path, FLAGS)


def test_a_condition_on_an_argument(app):
    long_run.check_condition(app)


def test_marks_spans_and_switching_from_the_program(tmp_path):
    long_run.check_marks_and_spans(tmp_path, "gcc", FLAGS)
