"""A TCP proxy on loopback that can drop, stall or reset its connections."""

import contextlib
import socket
import struct
import threading
from dataclasses import dataclass

Address = tuple[str, int]
FAULTS = ["drop", "stall", "reset"]


@dataclass
class Connection:
    ends: tuple[socket.socket, socket.socket]
    is_stalled: bool = False

    def close(self) -> None:
        for end in self.ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def suffer(self, fault: str) -> None:
        if fault == "stall":
            self.is_stalled = True
            return
        for end in self.ends:
            with contextlib.suppress(OSError):
                # Closing a socket that may not linger sends RST in place of FIN.
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RD if fault == "reset" else socket.SHUT_RDWR)
            end.close()


class Proxy:
    """Listens at `own`, and passes bytes to and from `server`, with `swap[0]` made `swap[1]`."""

    def __init__(
        self, own: Address, server: Address, swap: tuple[bytes, bytes] = (b"", b"")
    ) -> None:
        self.server, self.swap = server, swap
        self.connections: list[Connection] = []
        self.listener = socket.create_server(own)
        # The fault that the next bytes to pass will meet, on all open connections.
        self.pending: str | None = None
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            client, _ = self.listener.accept()
            try:
                connection = Connection((client, socket.create_connection(self.server)))
            except OSError:
                client.close()
                continue
            for end in connection.ends:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.connections.append(connection)
            for ends in [connection.ends, connection.ends[::-1]]:
                threading.Thread(target=self.relay, args=(connection, *ends), daemon=True).start()

    def relay(self, connection: Connection, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                fault, self.pending = self.pending, None
                if fault:
                    for one in list(self.connections):
                        one.suffer(fault)
                    self.connections.clear()
                if not connection.is_stalled:
                    sink.sendall(data.replace(*self.swap))
        if not connection.is_stalled:
            connection.close()
