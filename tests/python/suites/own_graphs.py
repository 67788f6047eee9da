import cupti_trace
import driver
import pytest


def serve(replay, eager_every):
    for step in range(1, 21):
        if step % eager_every == 0:
            driver.model()
        else:
            replay()
        driver.synchronize()


def test_fallbacks_are_counted(cuda_graphs):
    replay = driver.capture(driver.model)
    cuda_graphs.reset()
    serve(replay, eager_every=5)
    assert len(cuda_graphs.steps()) == 20
    assert [step["step"] for step in cuda_graphs.eager_steps()] == [4, 9, 14, 19]


def test_earlier_tests_do_not_count(cuda_graphs):
    replay = driver.capture(driver.model)
    assert [(capture["nodes"], capture["failed"]) for capture in cuda_graphs.captures()] == [(3, 0)]
    assert cuda_graphs.captures()[0]["file"].endswith("driver.py")
    cuda_graphs.reset()
    serve(replay, eager_every=100)
    assert not cuda_graphs.captures()
    assert not cuda_graphs.eager_steps()
    assert [(graph["nodes"], graph["launches"]) for graph in cuda_graphs.graphs()] == [(3, 20)]


def test_each_new_capture_is_counted(cuda_graphs):
    for _ in range(200):
        driver.capture(driver.model)()
    driver.synchronize()
    assert len(cuda_graphs.captures()) == 200


def test_no_steps_is_no_pass(cuda_graphs):
    with pytest.raises(cupti_trace.Error, match="no steps were found"):
        cuda_graphs.eager_steps()


@pytest.mark.parametrize("plan", ["e" * 27 + "g" * 5, "g" * 10 + "e" * 5 + "g" * 10])
def test_fallbacks_in_a_loop_that_never_waits_are_no_pass(cuda_graphs, plan):
    replay = driver.capture(driver.model)
    cuda_graphs.reset()
    for kind in plan:
        driver.model() if kind == "e" else replay()
    driver.synchronize()
    with pytest.raises((cupti_trace.Error, AssertionError), match="fallen back|step"):
        assert not cuda_graphs.eager_steps()
