"""CUDA's driver API on the stand-in of tests/wrappers."""

import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
stream = ctypes.c_void_p()
cuda.cuStreamCreate(ctypes.byref(stream), 0)
cell = ctypes.c_uint64(1)


def kernel(stream=stream):
    function, pointer, value = ctypes.c_void_p(), ctypes.pointer(cell), ctypes.c_uint64(3)
    cuda.cuModuleGetFunction(ctypes.byref(function), None, b"mix")
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(pointer), ctypes.addressof(value))
    cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, None)


def synchronize():
    cuda.cuStreamSynchronize(stream)


def model():
    for _ in range(3):
        kernel()


def capture(body):
    graph, executable = ctypes.c_void_p(), ctypes.c_void_p()
    cuda.cuStreamBeginCapture_v2(stream, 0)
    body()
    if cuda.cuStreamEndCapture(stream, ctypes.byref(graph)) != 0:
        return None
    cuda.cuGraphInstantiateWithFlags(ctypes.byref(executable), graph, ctypes.c_uint64(0))
    return lambda: cuda.cuGraphLaunch(executable, stream)


def break_a_capture():
    """Nobody looks at the result."""
    capture(lambda: (kernel(), synchronize()))


def update_in_vain():
    graph, executable = ctypes.c_void_p(), ctypes.c_void_p()
    cuda.cuGraphCreate(ctypes.byref(graph), 0)
    cuda.cuGraphInstantiateWithFlags(ctypes.byref(executable), graph, ctypes.c_uint64(0))
    cuda.cuStreamBeginCapture_v2(stream, 0)
    kernel()
    cuda.cuStreamEndCapture(stream, ctypes.byref(graph))
    cuda.cuGraphExecUpdate_v2(executable, graph, ctypes.create_string_buffer(24))
