"""Passes Ethernet frames between ports after a delay, which not every kernel can add by itself.

usage: switch.py MILLISECONDS PORT...   The address of the host on the n-th port ends in n.
"""

import select
import socket
import sys
import time
from collections import deque

EVERY_PROTOCOL = 3
SOL_PACKET, PACKET_VNET_HDR = 263, 15
# With this header a frame keeps its checksum and its segments for the kernel to finish.
HEADER_BYTES = 10


def opened(name):
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(EVERY_PROTOCOL))
    port.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
    port.bind((name, 0))
    return port


def relay(delay, ports):
    held = deque()
    while True:
        wait = max(held[0][0] - time.monotonic(), 0) if held else None
        for source in select.select(ports, [], [], wait)[0]:
            held.append((time.monotonic() + delay, source, source.recv(1 << 17)))
        while held and held[0][0] <= time.monotonic():
            _, source, frame = held.popleft()
            address = frame[HEADER_BYTES : HEADER_BYTES + 6]
            is_for_all = address[0] & 1
            for port in ports if is_for_all else [ports[address[-1] - 1]]:
                if port is not source:
                    port.send(frame)


relay(float(sys.argv[1]) / 1000, [opened(name) for name in sys.argv[2:]])
