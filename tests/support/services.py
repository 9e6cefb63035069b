"""Stands in on loopback for GitHub, GitLab, the memory tracker and a webhook.

It prints its port, and appends each request to requests.jsonl. The first line of the file `faults`
that names a request's method is used up on it: METHOD[PATH] STATUS|drop|hang [after] [NAME:VALUE...].
With `after`, the request takes effect and only its answer goes wrong.
"""

import json
import re
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "s3cret-token"
COMMENTS = r"/repos/o/r/issues/7/comments|/projects/g%2Fp/merge_requests/7/notes"
COMMENT = (
    r"/repos/o/r/issues/comments/(\d+)|/projects/g%2Fp/merge_requests/7/notes/(\d+)"
)
ISSUES = r"(?:/repos/o/r|/projects/g%2Fp)/issues(?:/(\d+))?"
BOT = {"user": {"login": "ci[bot]", "type": "Bot"}, "author": {"username": "ci"}}
uploads = set()


def take_fault(method, path):
    file = Path("faults")
    lines = file.read_text().splitlines() if file.exists() else []
    for line in lines:
        if line.split()[0] in (method, method + path):
            lines.remove(line)
            file.write_text("\n".join(lines))
            return line.split()[1:]
    return []


class Handler(BaseHTTPRequestHandler):
    def page_of(self, items, path, query):
        size = min(int(query.get("per_page", [30])[0]), 100)
        page, headers = int(query.get("page", [1])[0]), {}
        if page * size < len(items) and path.startswith("/repos"):
            following = urlencode({**query, "page": page + 1}, doseq=True)
            url = f"http://{self.headers['Host']}{path}?{following}"
            headers["Link"] = f'<{url}>; rel="next"'
        elif page * size < len(items):
            headers["X-Next-Page"] = str(page + 1)
        return 200, items[(page - 1) * size : page * size], headers

    def issues(self, path, query, body, number):
        file, is_github = Path("issues.json"), path.startswith("/repos")
        issues = json.loads(file.read_text()) if file.exists() else []
        if self.command == "GET":
            state = query.get("state", ["open" if is_github else "all"])[0]
            since = query.get("since" if is_github else "updated_after", [""])[0]
            listed = [
                one
                for one in issues
                if state in ("all", one["state"]) and one["updated_at"] >= since
            ]
            is_ascending = query.get("direction" if is_github else "sort") == ["asc"]
            return self.page_of(listed[:: 1 if is_ascending else -1], path, query)
        if self.command != ("POST" if not number else "PATCH" if is_github else "PUT"):
            return 404, {"message": "Not Found"}, {}
        if (
            not 0 < len(body.get("title", "kept" if number else "")) <= 255
            or len(body.get("body", "")) > 65536
            or not isinstance(
                body.get("labels", [] if is_github else ""), list if is_github else str
            )
        ):
            return 422, {"message": "Validation Failed"}, {}
        if not number:
            number = len(issues) + 1
            numbers = {"id": 9000 + number, "number" if is_github else "iid": number}
            issues.append(
                {**numbers, **BOT, "state": "open" if is_github else "opened"}
            )
        issue = issues[int(number) - 1]
        if not is_github:
            events = {"close": "closed", "reopen": "opened", None: issue["state"]}
            body = {**body, "state": events[body.get("state_event")]}
        issue.update(body, updated_at=time.strftime("%FT%TZ", time.gmtime()))
        file.write_text(json.dumps(issues))
        return 201 if self.command == "POST" else 200, issue, {}

    def comments(self, path, query, body):
        file, is_github = Path("comments.json"), path.startswith("/repos")
        comments = json.loads(file.read_text()) if file.exists() else []
        if self.command == "GET":
            return self.page_of(comments, path, query)
        if len(body["body"]) > 65536:
            errors = [{"message": "body is too long (maximum is 65536 characters)"}]
            return 422, {"message": "Validation Failed", "errors": errors}, {}
        if match := re.fullmatch(COMMENT, path):
            if self.command != ("PATCH" if is_github else "PUT"):
                return 404, {"message": "Not Found"}, {}
            comments[int(match[1] or match[2]) - 1].update(body)
        else:
            comments.append({"id": len(comments) + 1, **BOT, **body})
        file.write_text(json.dumps(comments))
        return 201 if self.command == "POST" else 200, {}, {}

    def route(self, body):
        url = urlsplit(self.path)
        is_gitlab = self.headers["PRIVATE-TOKEN"] == TOKEN
        if url.path.startswith("/hook"):
            return 200, "ok", {}
        if not is_gitlab and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return (
                401,
                {"message": f"Bad credentials {self.headers['Authorization']}"},
                {},
            )
        if url.path == "/user" and is_gitlab:
            return 200, {"username": "ci"}, {}
        if url.path == "/user":
            return 403, {"message": "Resource not accessible by integration"}, {}
        if re.fullmatch(f"{COMMENTS}|{COMMENT}", url.path):
            return self.comments(url.path, parse_qs(url.query), body)
        if match := re.fullmatch(ISSUES, url.path):
            return self.issues(url.path, parse_qs(url.query), body, match[1])
        if url.path != "/api/upload-run":
            return 404, {"message": "Not Found"}, {}
        if body["binary_id"] != "default":
            return 400, {"detail": f"Binary '{body['binary_id']}' not found."}, {}
        if body["metadata"]["commit"]["hexsha"] in uploads:
            return 409, {"detail": "A run already exists"}, {}
        uploads.add(body["metadata"]["commit"]["hexsha"])
        return 200, {"run_id": "run"}, {}

    def handle_any(self):
        body = json.loads(
            self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null"
        )
        record = {
            "method": self.command,
            "path": self.path,
            "headers": dict(self.headers),
        }
        with open("requests.jsonl", "a") as log:
            print(
                json.dumps({**record, "body": body, "time": time.monotonic()}), file=log
            )
        fault = take_fault(self.command, self.path)
        if not fault or "after" in fault:
            status, answer, headers = self.route(body)
        if fault and not fault[0].isdigit():
            time.sleep(600 if fault[0] == "hang" else 0)
            return
        if fault:
            status, answer = int(fault[0]), {"message": f"fault {fault[0]}"}
            headers = dict(word.split(":", 1) for word in fault if ":" in word)
        content = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_CONNECT = handle_any


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if len(sys.argv) > 1:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[1], sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
