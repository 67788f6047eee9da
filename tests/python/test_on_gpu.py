import pytest


@pytest.mark.parametrize("workers", ["0", "2"])
def test_only_the_test_with_the_wrong_graph_fails(run_suite, workers):
    run = run_suite("pytorch.py", "--cupti-trace", "-n", workers)
    assert list(run.failed) == ["test_weights_replaced"]
    assert "error[stale-pointer]" in run.failed["test_weights_replaced"]
    assert len(run.passed) == 5


def test_no_test_notices_by_itself(run_suite):
    run = run_suite("pytorch.py")
    assert (run.status, len(run.passed)) == (0, 4)
