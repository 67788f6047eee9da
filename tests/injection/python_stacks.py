"""Holds the injection's reading of Python's frames against the interpreter's own. Takes origin_probe.so."""

import asyncio
import ctypes
import os
import sys
import threading

# A call through CDLL detaches the thread from the interpreter, as PyTorch's do. One through PyDLL does not.
probe, attached = ctypes.CDLL(sys.argv[1]), ctypes.PyDLL(sys.argv[1])
probe.python_stack.restype = attached.python_stack.restype = ctypes.c_char_p
probe.start()
checked = []


def own_stack():
    frame, lines = sys._getframe(1), []
    while frame is not None:
        lines.append(f"{frame.f_code.co_filename}|{frame.f_code.co_name}|{frame.f_lineno}\n")
        frame = frame.f_back
    return "".join(lines).encode("utf-8", "surrogateescape")


def check():
    ours, theirs = {probe.python_stack(), attached.python_stack()}, own_stack()
    if ours != {theirs}:
        print("ours:", ours, "\ntheirs:", theirs, flush=True)
        os._exit(1)
    checked.append(True)


class Constructed:
    def __init__(self):
        check()


def generator():
    yield from (check() for _ in range(2))


async def coroutine():
    await asyncio.sleep(0)
    check()


def recurse(depth):
    return recurse(depth - 1) if depth else sorted([1], key=lambda _: check())


def everything():
    for _ in range(100):  # long enough for the interpreter to specialise these
        Constructed()
        list(generator())
        recurse(20)
    asyncio.run(coroutine())
    for name, file in [("größe", "/é.py"), ("層", "/模型.py"), ("𠀀", "/😀.py"), ("plain", "/\udcff.py")]:
        exec(compile(f"def {name}():\n\n  check()\n{name}()", file, "exec"), {"check": check})


def keep_busy():
    while not done.is_set():
        [str(number) for number in range(100)]


class Late:
    def __del__(self, read=probe.python_stack, write=os.write):
        write(1, b"%d frames in shutdown\n" % read().count(b"\n"))


done = threading.Event()
sys.setswitchinterval(1e-5)
busy = [threading.Thread(target=keep_busy) for _ in range(2)]
other = threading.Thread(target=everything)
for thread in [*busy, other]:
    thread.start()
everything()
other.join()
done.set()
for thread in busy:
    thread.join()
print(len(checked), "stacks match", flush=True)
late = Late()
probe.report_at_exit()
