"""Pages that sites send in place of others, written after the shape of the real ones."""

from fakes import framed

CLOUDFLARE = (
    '<!DOCTYPE html><html lang="en-US"><head><title>Just a moment...</title><style>*{margin:0}</style></head>'
    '<body class="no-js"><div class="main-wrapper" role="main"><div class="main-content"><h1>shop.test</h1>'
    "<noscript>Enable JavaScript and cookies to continue</noscript></div></div>"
    "<script>window._cf_chl_opt={cType:'managed'}</script>"
    '<div class="footer" role="contentinfo"><a href="https://cdn.test">Cloudflare</a></div></body></html>'
)
AKAMAI = (
    "<HTML><HEAD>\n<TITLE>Access Denied</TITLE>\n</HEAD><BODY>\n<H1>Access Denied</H1>\nYou don't have permission"
    " to access this server.<P>\nReference&#32;&#35;18&#46;2d351ab8&#46;1557333295&#46;a4e16ab\n</BODY>\n</HTML>"
)
ANUBIS = (
    '<!doctype html><html lang="en"><head><title>Making sure you&#39;re not a bot!</title>'
    '<link rel="stylesheet" href="/.within.website/x/xess/xess.min.css">'
    '<script id="anubis_challenge" type="application/json">{}</script></head><body id="top"><main>'
    '<h1 id="title">Making sure you&#39;re not a bot!</h1><p id="status">Loading...</p><details>'
    + "<p>The administrator of this website has set up a proof of work against scrapers.</p>" * 30
    + '</details><footer><p>Protected by <a href="https://gate.test">Anubis</a></p></footer></main></body></html>'
)
CHALLENGES = [CLOUDFLARE, AKAMAI, ANUBIS]

OUTSIDE_THE_FRAME = [
    '<html><head><meta name="robots" content="noindex"></head><body><iframe src="/_Incapsula_Resource"></iframe>',
    "<html><head><title>shop.test</title><style>#cmsg{opacity:0}</style></head><body><p id=cmsg>Please enable JS",
    "<!doctype html><title>Wartung</title><h1>Wir sind gleich wieder da</h1>",
    "<b>Fatal error</b>: Allowed memory size exhausted in <b>/var/www/index.php</b>",
]
INSIDE_THE_FRAME = [
    framed("<h1>Down for maintenance</h1><p>We will be back in an hour.</p>"),
    framed("<h1>Please verify you are a human</h1><div class=g-recaptcha></div>"),
    framed("<h1>Too many requests</h1><p>Slow down.</p>"),
    framed('<h1>Sign in</h1><form><input type="email" name="who"><button>Continue</button></form>'),
    framed('<div class="alert">We have detected unusual traffic from your network.</div>'),
    framed("<h2>Sorry, something went wrong</h2><p>Please try again later.</p>"),
    framed("<p>Your session has expired.</p>"),
]

JSON_ERRORS = [
    {"data": None, "errors": [{"message": "Throttled"}]},
    {"data": {"items": None}, "errors": [{"message": "Timeout", "path": ["items"]}]},
    [{"errors": [{"message": "Throttled"}]}],
    {"code": 0, "data": {"error": "quota used up"}},
    {"code": 429, "msg": "", "data": None},
    {"code": 40001, "msg": "Rate limit exceeded", "data": None},
    {"code": 0, "msg": "", "data": None, "errorMessage": "The backend is down"},
    {"detail": "Authentication credentials were not provided."},
    "Too many requests",
]
JSON_ENDS = [
    {"code": 0, "msg": "ok", "data": {"items": []}},
    {"code": 0, "msg": "ok", "data": None},
    {"code": 404, "msg": "No more results", "data": None},
    {"code": 0, "success": False, "msg": "No records found", "data": {"items": []}},
    {"code": 0, "msg": "ok", "data": {"items": []}, "error": "0"},
    {"code": 0, "msg": "ok", "data": {"items": []}, "error": {"code": 0, "message": ""}},
    {"data": {"items": []}, "extensions": {"cost": 1}},
    {},
    [],
    None,
]
