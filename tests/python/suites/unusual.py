import subprocess

import driver
import pytest

driver.break_a_capture()


def test_first():
    driver.kernel()


def test_skips():
    driver.break_a_capture()
    pytest.skip("no graphs here")


def test_mocks(monkeypatch):
    monkeypatch.setattr(subprocess, "run", None)
    monkeypatch.setattr(subprocess, "Popen", None)
    driver.capture(driver.model)()


@pytest.mark.cupti_trace_expect("capture-broken")
def test_subtests(subtests):
    for action in driver.kernel, driver.break_a_capture, driver.kernel:
        with subtests.test():
            action()


@pytest.mark.cupti_trace_expect(id="capture-broken")
def test_malformed():
    pass


def test_outgrows_the_recording(cuda_graphs):
    replay = driver.capture(driver.model)
    for _ in range(150_000):
        replay()
    driver.synchronize()
    assert cuda_graphs.graphs()


def test_later_is_whole(cuda_graphs):
    driver.capture(driver.model)()
    assert len(cuda_graphs.graphs()) == 1
