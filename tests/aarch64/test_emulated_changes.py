"""Changes and their inverses, with the same checks as on x86-64."""
import pytest

import changes
import emulation


@pytest.fixture(params=["-pg", "-finstrument-functions"])
def app(tmp_path, request):
    changes.build(tmp_path, "gcc", f"-O2 -g {request.param} {emulation.PROTECTED}")
    return tmp_path


@pytest.mark.parametrize("scenario", changes.RECORDED)
def test_a_change_is_undone(app, scenario):
    changes.check_scenario(app, scenario)


def test_changes_while_threads_run_the_function(app):
    changes.check_threads(app)
