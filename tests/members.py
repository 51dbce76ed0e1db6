"""A site with a login, whose sessions end after a number of requests."""

import json
import threading
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, urlsplit

PASSWORD = "tea & Cups+99"
ENV = {"PW": PASSWORD}
FORM = (
    '<h1>Log in</h1>NOTICE<form method="post" action="ACTION"><input type="hidden" name="csrf" value="c5rf">'
    '<input name="user"><input type="password" name="pw"><button>Go</button></form>'
)
STEPS = "fill user ada\nfill pw {{env.PW}}\nsubmit\n"


def form(action="/login", notice=""):
    return {"main": FORM.replace("ACTION", action).replace("NOTICE", notice)}


class Members:
    """`turns_away` is how a request without a session is answered: "redirect", "form", "403" or "401".

    /list links to the items, and /api gives them in pages of two to a token in a header, the query or the body.
    """

    def __init__(self, site, *, lasts=10**6, items=3, turns_away="redirect", tokens="s3ssion+{:06}/x"):
        self.site, self.url = site, site.url
        self.lasts, self.items, self.turns_away, self.tokens = lasts, items, turns_away, tokens
        self.password = PASSWORD
        self.passwords = []
        self.left = {}
        self._lock = threading.Lock()
        links = "".join(f'<li><a href="/item/{n}">{n}</a>' for n in range(items))
        site.routes = {"/login": self.log_in, "/token": self.give_token, "/api": self.api}
        self.add("/home", {"main": '<p class="member">Hello</p>'})
        self.add("/list", {"main": f'<h1>Items</h1><ul class="items">{links}</ul>'})
        for n in range(items):
            self.add(f"/item/{n}", {"main": f'<h1>Item {n}</h1><p class="price">{n}</p>', "delay": n % 3 / 200})

    def add(self, path, route):
        """A page for members."""

        def guarded(handler):
            cookie = SimpleCookie(handler.headers.get("Cookie")).get("sid")
            if self.admits(cookie and cookie.value):
                return route(handler) if callable(route) else route
            if self.turns_away == "redirect":
                return {"status": 302, "headers": {"Location": f"/login?next={path}"}}
            return form() | {"status": 200 if self.turns_away == "form" else int(self.turns_away)}

        self.site.routes[path] = guarded

    def admits(self, session):
        with self._lock:
            if not self.left.get(session):
                return False
            self.left[session] -= 1
            return True

    def new_session(self, handler):
        self.passwords.append(dict(parse_qsl(handler.body)).get("pw"))
        if self.passwords[-1] != self.password:
            return None
        session = self.tokens.format(len(self.passwords))
        self.left = {session: self.lasts}
        return session

    def log_in(self, handler):
        if handler.command == "GET":
            return form() | {"headers": {"Set-Cookie": "sid=anonymous"}}
        session = self.new_session(handler)
        if session is None:
            return form(notice='<p class="error">Wrong password.</p>')
        self.left[session] += 1
        return {"status": 303, "headers": {"Location": "/home", "Set-Cookie": f"sid={session}"}}

    def give_token(self, handler):
        token = self.new_session(handler)
        return data({"token": token, "user": 42}) if token else data({"error": "No such key"}, status=401)

    def api(self, handler):
        given = dict(parse_qsl(urlsplit(handler.path).query)) | json.loads(handler.body or "{}")
        if not self.admits(handler.headers.get("X-Token") or given.get("token")):
            return data({"error": "expired"}, status=401)
        start = 2 * int(given.get("page", 0))
        page = data({"items": [{"n": n} for n in range(self.items)[start : start + 2]]})
        if start + 2 < self.items:
            following = f"{handler.path.partition('&page=')[0]}&page={start // 2 + 1}"
            page["headers"] = {"Link": f'<{following}>; rel="next"'}
        return page

    def login(self, start="/login", kind="curl"):
        return f"login {kind} {self.url}{start}\n{STEPS}\n"

    def token_login(self):
        return f"login curl {self.url}/token -d 'pw={{{{env.PW}}}}'\nlet token: token\nlet user: user\n\n"

    def listing(self, lines="price: .price", kind="curl"):
        return f"{kind} {self.url}/list\nitems: .items li\n  >> a\n    {lines}\n"


def data(value, status=200):
    return {"body": json.dumps(value), "type": "application/json", "status": status}
