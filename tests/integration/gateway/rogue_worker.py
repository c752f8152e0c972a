#!/usr/bin/env python3
"""Stands in for `sz-mcp worker`, with workers that a program has taken over.

A worker logs its process id, sends the bytes that its run's input gives in hex, and then does what that says.
"""

import json
import os
import signal
import socket
import struct
import time

HEADER = struct.Struct("<BIII")
START = 1
LOG = 6


def serve(gateway: socket.socket) -> None:
    frames = gateway.makefile("rb")
    while header := frames.read(HEADER.size):
        kind, _, head_length, body_length = HEADER.unpack(header)
        body = frames.read(head_length + body_length)[head_length:]
        if kind != START:
            continue
        script = json.loads(body)
        pid = str(os.getpid()).encode()
        gateway.sendall(
            HEADER.pack(LOG, 0, 0, len(pid))
            + pid
            + bytes.fromhex(script["send"]) * script["times"]
        )
        hoard = []
        match script["then"]:
            case "exit":
                return
            case "hang up":
                gateway.shutdown(socket.SHUT_RDWR)
                time.sleep(60)
            case "sleep":
                time.sleep(60)
            case "spin":
                while True:
                    pass
            case "grow":
                for _ in range(100):
                    hoard.append(b"x" * (1 << 20))


def main() -> None:
    control = socket.socket(fileno=0)
    unconfined = dict.fromkeys(
        ["seccomp", "landlock", "opens_files", "opens_sockets", "starts_processes"],
        False,
    )
    control.sendall(json.dumps({"Ok": unconfined}).encode() + b"\n")
    while order := control.recv(4, socket.MSG_WAITALL):
        if pid := int.from_bytes(order, "little"):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            continue
        gateway_end, worker_end = socket.socketpair()
        if (pid := os.fork()) == 0:
            try:
                control.close()
                gateway_end.close()
                # Nothing else would end one that spins after its test has failed.
                signal.alarm(120)
                serve(worker_end)
            finally:
                os._exit(0)
        socket.send_fds(control, [pid.to_bytes(4, "little")], [gateway_end.fileno()])
        gateway_end.close()
        worker_end.close()


main()
