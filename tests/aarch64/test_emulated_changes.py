"""Changes and their inverses, with the same checks as on x86-64."""
import pytest

import changes
import emulation
import sideways


@pytest.fixture(params=["-pg", "-finstrument-functions"])
def app(tmp_path, request):
    changes.build(tmp_path, "gcc", f"-O2 -g {request.param} {emulation.PROTECTED}")
    return tmp_path


@pytest.mark.parametrize("scenario", changes.RECORDED)
def test_a_change_is_undone(app, scenario):
    changes.check_scenario(app, scenario)


def test_changes_while_threads_run_the_function(app):
    changes.check_threads(app)


@pytest.mark.parametrize("groups", ["csp", "o"])
@pytest.mark.parametrize("mode", ["-pg", "-finstrument-functions"])
def test_the_hooks_filter_as_a_reader_does(tmp_path, mode, groups):
    sideways.check_filters(tmp_path, "gcc", f"-O2 -g {mode}", groups, tries=4)
