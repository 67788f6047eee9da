import ctypes
import subprocess
import sys
from pathlib import Path

import driver
import pytest


@pytest.fixture
def broken_in_setup():
    driver.break_a_capture()


@pytest.fixture
def broken_in_teardown():
    yield
    driver.break_a_capture()


def test_before():
    driver.capture(driver.model)()
    driver.synchronize()


@pytest.mark.parametrize("is_wrong", [True, False, True], ids=["first", "right", "again"])
def test_capture(is_wrong):
    driver.capture(lambda: (driver.kernel(), is_wrong and driver.synchronize()))


def test_without_cuda():
    assert sum([1, 2]) == 3


def test_setup(broken_in_setup):
    pass


def test_teardown(broken_in_teardown):
    pass


def test_own_failure():
    driver.break_a_capture()
    raise ValueError("the test's own")


def test_child():
    subprocess.run(
        [sys.executable, "-c", "import driver; driver.break_a_capture()"], cwd=Path(__file__).parent
    )


@pytest.mark.cupti_trace_expect("Capture_Broken")
def test_expected():
    driver.break_a_capture()


@pytest.mark.cupti_trace_expect("stale-pointer")
def test_expected_in_vain():
    driver.kernel()


def test_warning():
    driver.update_in_vain()


def test_wrong_stream():
    other = ctypes.c_void_p()
    driver.cuda.cuStreamCreate(ctypes.byref(other), 1)
    driver.capture(lambda: (driver.kernel(), driver.kernel(other)))()
    driver.synchronize()


def test_after():
    driver.capture(driver.model)()
    driver.synchronize()
