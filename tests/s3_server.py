"""A real S3 server on loopback, behind a relay that counts requests and can delay or drop them."""

import json
import os
import random
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress


def free_port():
    """SeaweedFS also takes the port 10000 above each that it is given."""
    while True:
        port = random.SystemRandom().randrange(12000, 22000)
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", port)),
            socket.create_server(("127.0.0.1", port + 10000)),
        ):
            return port


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads, block_on_close, request_queue_size = True, False, 128
    requests, delay, drops = 0, 0.0, 0
    sent = 0
    """The bytes that clients got."""
    waiting, most_waiting = 0, 0
    counting = threading.Lock()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            for end in (upstream, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.answer, args=(upstream,), daemon=True).start()
            while chunk := self.request.recv(1 << 16):
                if chunk.startswith((b"GET /", b"HEAD /")):
                    self.wait()
                    if self.server.drops > 0:
                        self.server.drops -= 1
                        return
                upstream.sendall(chunk)

    def wait(self):
        relay = self.server
        with relay.counting:
            relay.requests += 1
            relay.waiting += 1
            relay.most_waiting = max(relay.most_waiting, relay.waiting)
        time.sleep(relay.delay)
        with relay.counting:
            relay.waiting -= 1

    def answer(self, upstream):
        with suppress(OSError):
            while chunk := upstream.recv(1 << 20):
                with self.server.counting:
                    self.server.sent += len(chunk)
                self.request.sendall(chunk)


@contextmanager
def s3_server(folder):
    """Yields the relay and a file system with the bucket `data`. The environment points at the relay meanwhile."""
    import fsspec

    keys = [{"accessKey": "dummy", "secretKey": "dummy-secret"}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    reader_keys = [{"accessKey": "reader", "secretKey": "dummy-secret"}]
    reader = {"name": "may not list", "credentials": reader_keys, "actions": ["Read"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity, reader]}))
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    command = ["weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json", "-ip=127.0.0.1"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=500"]
    command += [f"-{name}.port={port}" for name, port in ports.items()]
    server = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    relay, before = Relay(("127.0.0.1", 0), _Connection), dict(os.environ)
    relay.target = ports["s3"]
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    os.environ.update(
        AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy-secret", AWS_DEFAULT_REGION="us-east-1"
    )
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{relay.server_address[1]}", AWS_EC2_METADATA_DISABLED="true"
    )
    try:
        for _ in range(600):
            with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3"])):
                break
            time.sleep(0.1)
        system = fsspec.filesystem("s3", skip_instance_cache=True)
        system.mkdir("data")
        yield relay, system
    finally:
        server.kill(), server.wait(), relay.shutdown(), relay.server_close()
        os.environ.clear(), os.environ.update(before)
