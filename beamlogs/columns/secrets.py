"""What a secret is: a password, token, session id, key or e-mail address in any logged text.

A secret is known by the name before it, by its place in a URL, or by its own spelling. Each rule
also takes the secret's escaped forms, and one whose end was cut off.
"""

import re
import string

import polars as pl

from ..engine.distinct import per_text
from .channels import CAMPAIGN

REMOVED = "[removed]"
# It is put into what must stay, so that no later rule fits there.
_SHIELD = "\ufffe"


def _escaped(character: str) -> str:
    """As it is, percent-encoded once or more, or escaped by a server or in JSON."""
    code = f"{ord(character):02x}"
    return rf"(?:\\*\x{code}|%(?:25)*{code}|\\+(?:x|u00){code})"


_EQUALS, _COLON, _SLASH, _AT = map(_escaped, "=:/@")
_QUOTE = f"""(?:{_escaped('"')}|{_escaped("'")}|&quot;)"""
_SPACE = r"(?:[ \t]|%(?:25)*20)"
_END = r"\x00-\x20"
_QUERY = rf"(?:{_escaped('?')}|{_escaped('&')}|{_escaped('#')}|&amp;)"

# How a secret's name ends, as in db_password, X-Api-Key or tokenValue.
_NAME = (
    r"(?:pass(?:wor[dt]|wd|phrase|code)|kennwort|wachtwoord|contrase[nñ]a|senha|mot_?de_?passe"
    r"|(?:db|user|admin|root|smtp|mail)[_-]?pass|pwd|(?:secret|token)(?:[_-]?id)?|jwt"
    r"|(?:api|access|secret|private|auth|app|license|session|subscription|signing|encryption|master"
    r"|account|shared|consumer)[_-]?key|(?:api|access|secret) key"
    r"|sess(?:ion)?[ _-]?id|signature|credentials?|csrf|xsrf|saml(?:response|request)"
    r"|(?:auth|reset|verification|confirmation|activation|invite|recovery)[_-]?code)"
    r"(?:[_-]?(?:confirm(?:ation)?|hash|digest|value|string|base(?:64)?)|[0-9])?"
)
# Words of prose too, so they need an equals sign or quotes.
_WEAK_WORD = r"(?:pass|pw|auth(?:entication)?|sid|sess(?:ion)?|otp|pin|cookies?|e-?mail)"
_WEAK_NAME = rf"(?:^|[^a-z]|%[0-9a-f]{{2}}){_WEAK_WORD}"
# The whole name of a field that holds one.
SECRET_FIELD = rf"[\w.-]*{_NAME}|(?:[\w.-]*[_.-])?{_WEAK_WORD}"
# These are secrets only in a URL.
_PARAMETER = rf"{_QUERY}(?:key|code|sig|state|ticket|nonce|hash|hmac|invite|reset|assertion)"
_CLOSED = rf"{_QUOTE}?{_escaped(']')}?(?:{_escaped('[')}[0-9]*{_escaped(']')})?"
_IS = rf"{_SPACE}*(?:{_EQUALS}(?:>|%3e)?){_SPACE}*"
_NAMED = (
    rf"(?:(?:{_NAME}|{_WEAK_NAME}){_CLOSED}(?:{_IS}|{_QUOTE}{_SPACE}*{_COLON}{_SPACE}*)"
    rf"|{_PARAMETER}{_EQUALS}"
    # Not the end of a path, before a colon of the sentence.
    rf"|(?:^|[^/a-z0-9_.-])[a-z0-9_.-]*{_NAME}(?: is| was)?{_SPACE}*{_COLON}{_SPACE}*"
    # The name is itself a value, as in a form's field or a container's variable.
    rf"|{_NAME}{_QUOTE}[, ]+{_QUOTE}?value{_QUOTE}?(?:{_IS}|{_COLON} *)"
    rf"|\({_QUOTE}[\w-]*{_NAME}{_QUOTE}, *|--[a-z-]*{_NAME} +)"
)
_QUOTED = (
    r"""(?:"(?:[^"\\\x00-\x1f]|\\.)*"?|'[^'\x00-\x1f]*'?"""
    r"|(?:\\+\x22|\\+x22|&quot;)[^\x00-\x1f]*?(?:\\+\x22|\\+x22|&quot;|(?m:$)))"
)
_SCHEME = r"(?:bearer|basic|digest|negotiate|ntlm|token|apikey)"
_VALUE = (
    rf"(?:\[?{_SCHEME}{_SPACE}+)?(?:\[ *{_QUOTED}(?:, *{_QUOTED})*|{_QUOTED}"
    rf"|\{{ *{_QUOTE}[^}}\x00-\x1f]*\}}?|[^{_END}&:][^{_END}&]*)"
)
# Programs that take a password after a single letter, as sudo and cron log them.
_LATER = r"[^\x00-\x1f]*? "
_OPTION = (
    rf"(?-i:(?:mysql|mariadb){_LATER}-p|(?:sshpass |(?:docker|podman) login{_LATER})-p *"
    rf"|redis-cli{_LATER}-a +|curl{_LATER}(?:-u|--user) *[\x22']?[\w.@-]*:)"
)

# Where a value stops being a secret, and starts to be an attack that the reader must see.
_GAP = rf"(?:{_SPACE}|\+|\)|%29|/\*\*/)"
_ATTACK = (
    rf"(?:{_QUOTE}{_GAP}*(?:(?:or|and)(?:{_GAP}|{_QUOTE}|\()|union|--|;{_GAP}*(?:drop|select|waitfor))"
    rf"|{_GAP}*union{_GAP}+(?:all{_GAP}+)?select|(?:%20|\+)(?:or|and){_GAP}+[0-9]+{_EQUALS}"
    rf"|(?:sleep|benchmark){_escaped('(')}|{_escaped('.')}{{2}}(?:{_SLASH}|%5c|\\)|{_SLASH}etc{_SLASH}"
    rf"|{_escaped('<')}(?:script|img|svg|\?php)|{_escaped('$')}{_escaped('{')}(?:jndi|\$|%24)"
    rf"|(?:[;|`]|%3b|%7c|%60|\$\(){_GAP}*(?:cat|wget|curl|whoami|uname|bash){_GAP}|php{_COLON}{_SLASH})"
)
_ASSIGNED = rf"(?P<name>(?:{_NAME}|{_WEAK_NAME}|{_PARAMETER}){_CLOSED})(?P<is>{_EQUALS})"

# A link that signs in or confirms has its token in the path, after a word that says so.
_ACTION = (
    r"(?:[a-z]+[_-])?(?:reset|recover|verify|verification|confirm|confirmation|activate|activation"
    r"|invite|invitation|unsubscribe|magic|token|session|password|secret|apikey|webhook)s?"
    r"(?:[_-]?(?:password|email|account|link|token))?"
)
_PART = r"[a-z0-9_.~=+:-]"
# Eight characters with a digit or a capital after the first, or else longer than any word.
_TOKEN = "|".join(
    [
        *(rf"{_PART}{{{n}}}(?-i:[0-9A-Z]){_PART}{{{7 - n},}}" for n in range(1, 7)),
        rf"{_PART}{{7,}}(?-i:[0-9A-Z]){_PART}*|[0-9]{_PART}{{7,}}|[a-z]{{20}}{_PART}*",
    ]
)
_IN_PATH = rf"({_SLASH}{_ACTION}(?:{_SLASH}[^{_END}/?&]*?){{0,2}}?{_SLASH})(?:{_TOKEN})"
# Ordinary pages lie below these too, so it takes a UUID or more than any word.
_SIGN_IN = rf"({_SLASH}(?:(?:auto|magic)?[_-]?(?:log|sign)[_-]?in|auth|sso){_SLASH})"
_LONG_TOKEN = rf"{_PART}*(?:[a-z0-9]{{20}}|[0-9a-f]{{4}}-[0-9a-f]{{12}}){_PART}*"
_WHOSE = r" (?:for|of) (?:user )?[^ ]+"
_WELL_KNOWN = (
    r"(?-i:eyJ[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*){0,4}|(?:AKIA|ASIA)[A-Z0-9]{12,}"
    r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|whsec_|AIza|ya29\."
    r"|sk-(?:proj|ant)-)[A-Za-z0-9_-]{8,}|(?-u:\b)sk-[A-Za-z0-9]{20,}|[0-9]{6,}:AA[A-Za-z0-9_-]{20,}"
    r"|(?-u:\b)(?:(?:hf|npm)_[A-Za-z0-9]{30,}|SG\.[A-Za-z0-9_-]{16,}[A-Za-z0-9_.-]*)"
    # A password's hash, and the session that ASP.NET puts into a path.
    r"|\$(?:2[aby]|argon2(?:id?|d)|[56y])\$[A-Za-z0-9./+=,$]{12,}|\([SF]\([A-Za-z0-9_-]{16,}\)\)"
    r"|T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/[A-Za-z0-9]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*-----|\z))"
)
_AUTHORITY = rf"({_COLON}{_SLASH}{_SLASH})"
_MAILBOX = rf"(?:[\w.+-]|%(?:25)*(?:2b|2e|[89a-f][0-9a-f]))+(?:{_AT}|&#64;)"

_ADDED = f"${{1}}{REMOVED}"
# In this order: a regex, in any letter case, and what takes its place.
_RULES = (
    (rf"{_ASSIGNED}(?P<attack>{_ATTACK})", f"${{name}}{_SHIELD}${{is}}${{attack}}"),
    (
        rf"{_ASSIGNED}[^{_END}&]+?(?P<attack>{_ATTACK})",
        f"${{name}}{_SHIELD}${{is}}{REMOVED}${{attack}}",
    ),
    (_WELL_KNOWN, REMOVED),
    # A URL's user and password. With no @ in sight, a password is what cannot be a port.
    (rf"{_AUTHORITY}[^{_END}/?\x22]*{_AT}", f"{_ADDED}{_SHIELD}@"),
    (
        rf"{_AUTHORITY}[\w.-]*{_COLON}[0-9]*[a-z!$*_+~^-](?:[^{_END}\x22]*@|[^{_END}\x22/]*)",
        _ADDED,
    ),
    (rf"(cookie{_CLOSED}{_COLON}{_SPACE}*)[\w.-]+{_EQUALS}[^\x00-\x1f]*", _ADDED),
    (
        rf"(authorization{_CLOSED}(?:{_IS}|{_SPACE}*{_COLON}{_SPACE}*))"
        rf"(?:(?:digest|oauth|aws4)[^\x00-\x1f]*|{_VALUE})",
        _ADDED,
    ),
    (rf"(bearer(?:{_SPACE}|\+)+)[a-z0-9_.~+/=%-]{{6,}}", _ADDED),
    (rf"({_NAMED}|{_OPTION}){_VALUE}", _ADDED),
    # After a plural, a number is only a count.
    (rf"({_NAME}s{_CLOSED}(?:{_IS}|{_COLON} *))\[ *{_QUOTED}(?:, *{_QUOTED})*", _ADDED),
    # An ampersand in a password starts no parameter.
    (rf"{re.escape(REMOVED)}(?:&[^{_END}&=]*)+([{_END}]|$)", f"{REMOVED}${{1}}"),
    (rf"((?:{_NAME}|identified by) +){_QUOTED}", _ADDED),
    (rf"((?:{_NAME}{_WHOSE} (?:is|was)|password{_WHOSE}:) +)(?:{_QUOTED}|{_TOKEN})", _ADDED),
    (rf"((?:{_NAME}|session|basic)(?: is| was| ->)?[ \t]+[\[(<]?)(?:{_TOKEN})", _ADDED),
    (rf"(<[\w:]*{_NAME}>)[^<\x00-\x1f]+", _ADDED),
    # A link may have several tokens.
    *[(_IN_PATH, _ADDED)] * 3,
    (f"{_SIGN_IN}{_LONG_TOKEN}", _ADDED),
    # logo@2x.png and react@18.2.0 are no mailboxes.
    (rf"({_AT})([0-9.]+x[._-]|v?[0-9]+\.[0-9]|(?:latest|next)/)", f"${{1}}{_SHIELD}${{2}}"),
    (rf"{_MAILBOX}(?:[\w-]+(?:\.|%2e))+[a-z][\w-]*", REMOVED),
    (rf"{_MAILBOX}(?:[a-z][\w.-]*)?(…|\z)", f"{REMOVED}${{1}}"),
    (rf"({_EQUALS}){_MAILBOX}[\w.-]*", _ADDED),
)
# Also as syslog, a web server or JSON escapes it.
_COLOUR = r"(?i)(?:\x1b|#033|\\+(?:x1b|u001b|033|e))\[[0-9;]*m"
_LETTERS = {
    f"%{ord(letter):{case}}": letter for letter in f"{string.ascii_letters}_" for case in "xX"
}
# A whole URL that is no part of a query, as a referrer is in a message or a rejected line.
_URL_START = (
    rf"(?:(?:^|[{_END}\x22'(<])[a-z][a-z0-9+.-]*://|^[^{_END}/?#][^{_END}/?#]*/)[^{_END}?#]*"
)
_URL_QUERY = rf"(?i){_URL_START}[?#][^{_END}\x22]*"
_CAMPAIGN = rf"(?i)^(?:{'|'.join(CAMPAIGN)})="


def without_secrets(texts: pl.Series) -> pl.Series:
    """With `REMOVED` in place of each secret."""
    return per_text(_without_secrets, texts).alias(texts.name)


def bare_rejects(lines: pl.Series) -> pl.Series:
    """Nothing tells which field of a rejected line is a cookie, so only short values stay."""
    long = rf"(?i)({_EQUALS})(?:[a-z0-9_.%+~:|-]{{8}}|[a-z0-9+/]{{16}})[^{_END}&;\x22]*"
    return without_secrets(lines).str.replace_all(long, _ADDED)


def bare_referrers(referrers: pl.Series) -> pl.Series:
    """Any site may put anything in its URLs, so only the campaign's parameters stay."""
    parts = referrers.str.extract_groups(r"(?s)^([^?#]*)(?:\?([^#]*))?").struct.unnest()
    kept = pl.nth(1).str.split("&").list.filter(pl.element().str.contains(_CAMPAIGN)).list.join("&")
    bare = pl.concat_str(pl.nth(0), pl.when(kept != "").then("?" + kept), ignore_nulls=True)
    return parts.select(pl.when(pl.nth(0).is_not_null()).then(bare)).to_series()


def _without_secrets(texts: pl.Series) -> pl.Series:
    # A name may be spelled %74oken, or be coloured. A text with no secret keeps its spelling.
    plain = cleaned = texts.str.replace_many(_LETTERS).str.replace_all(_COLOUR, "")
    cleaned = _with_bare_urls(cleaned.str.replace_all(_SHIELD, "\ufffd", literal=True))
    for regex, replacement in _RULES:
        cleaned = cleaned.str.replace_all(f"(?i){regex}", replacement)
    cleaned = cleaned.str.replace_all(_SHIELD, "", literal=True)
    return texts.zip_with(cleaned.eq_missing(plain), cleaned)


def _with_bare_urls(texts: pl.Series) -> pl.Series:
    if (rows := texts.str.contains(_URL_QUERY).arg_true()).is_empty():
        return texts
    marked = texts.gather(rows).str.replace_all(_URL_QUERY, f"{_SHIELD}${{0}}{_SHIELD}")
    pieces = marked.str.split(_SHIELD).to_frame("piece").with_row_index().explode("piece")
    is_url = pl.int_range(pl.len()).over("index") % 2 == 1
    bare = pl.when(is_url).then(bare_referrers(pieces["piece"])).otherwise("piece").alias("piece")
    joined = pieces.with_columns(bare).group_by("index", maintain_order=True)
    return texts.clone().scatter(rows, joined.agg(pl.col("piece").str.join(""))["piece"])
