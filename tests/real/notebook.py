"""Runs each argument as a cell in a real Jupyter kernel, and prints what a notebook would show."""

import sys

from jupyter_client.manager import KernelManager


def show(message):
    kind, content = message["msg_type"], message["content"]
    if kind == "stream":
        print(content["text"], end="")
    elif kind == "error":
        print(content["ename"])
    elif kind == "execute_result":
        print(content["data"].get("text/html") or content["data"]["text/plain"])


manager = KernelManager(transport="ipc", ip="/tmp/kernel")
manager.start_kernel()
client = manager.client()
client.start_channels()
try:
    client.wait_for_ready(timeout=120)
    for cell in sys.argv[1:]:
        client.execute_interactive(cell, output_hook=show, timeout=300)
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
