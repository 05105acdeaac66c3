"""A server of debug files on the loopback address, which can be made slow."""
import contextlib
import http.server
import os
import re
import threading

import harness


def build_id(path):
    return re.search(r"Build ID: (\w+)", harness.run(["readelf", "-n", path], "/").out)[1]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        wanted = re.fullmatch(r"/buildid/(\w+)/debuginfo", self.path)[1]
        self.server.asked.append(wanted)
        if self.server.is_silent:
            self.server.has_ended.wait()
        elif wanted in self.server.files:
            self.send_response(200)
            self.send_header("Content-Length", len(self.server.files[wanted]))
            self.end_headers()
            self.wfile.write(self.server.files[wanted])
        else:
            self.send_error(404)

    def log_message(self, *words):
        pass


@contextlib.contextmanager
def serving(folder, *names, is_silent=False):
    """It takes the files out of the folder. ftr must be run with its `environment`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {build_id(folder / name): (folder / name).read_bytes() for name in names}
        for name in names:
            (folder / name).unlink()
        server.asked, server.is_silent, server.has_ended = [], is_silent, threading.Event()
        server.environment = dict(os.environ, no_proxy="*",
                                  DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}",
                                  DEBUGINFOD_CACHE_PATH=str(folder / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.has_ended.set()
            server.shutdown()
