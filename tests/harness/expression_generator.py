"""Random Python expressions for stream maps, most of which make sense for RECORD and CONFIG."""

import random
import re

# JSON text, so that each number keeps its spelling.
RECORD = r"""{"id": 7, "zero": 0, "debt": -13, "wide": 9223372036854775807,
"huge": -123456789012345678901234567890123456789012345, "price": 12.50, "rate": 0.075, "loss": -2.5, "none": 0.00,
"tiny": 1.5e-9, "round": 12E+3, "long": 1234567890123456789012345.678901234567, "yes": true, "no": false, "null": null,
"email": " Ann.O'Neil@Example.COM ", "name": "ΟΔΥΣΣΕΥΣ İß ǆé 😀", "blank": "", "csv": "a,b,,c d\te\r\nf\u001f\u00a0",
"digits": "0042", "at": "2024-03-10T02:30:00.120000+05:30", "day": "2020-02-29", "tags": ["b", "a", "é", "a"],
"self": "me", "counts": [3, -1, 2, 3], "mixed": [1, 1.0, "x", null, true, [2], {"k": 1e2}],
"user": {"name": "Bo", "age": 31, "home": {"city": "Oslo"}, "items": []},
"payload": "{\"a\": [1, 2.50, 1e400, \"\\u00e9\"], \"b\": null, \"a b\": {}}"}""".replace("\n", " ")
CONFIG = {"seed": "s3cret", "limit": 10, "share": 0.1, "codes": {"a": 1, "b": 2.5}}

# For each type: its leaves, and its forms in which <type> stands for an operand. " ¦ " or a line parts the choices.
_GRAMMAR = {
    "small": ("0 ¦ 1 ¦ 2 ¦ 3 ¦ -1 ¦ -2 ¦ 5 ¦ 12 ¦ -7 ¦ id ¦ yes", "<int> % 9 - 2"),
    "bound": ("None ¦ 0 ¦ 1 ¦ 2 ¦ -1 ¦ -3 ¦ 4 ¦ 40 ¦ -40 ¦ huge", "<small>"),
    "int": (
        """id ¦ zero ¦ debt ¦ wide ¦ huge ¦ 1 ¦ 2 ¦ 10 ¦ 255 ¦ 1_234_567 ¦ 0xFF ¦ 0o17 ¦ 0b101 ¦ (-wide - 1) ¦ user.age
        config['limit'] ¦ 9007199254740993 ¦ True ¦ 1710037800""",
        """<int> + <int> ¦ <int> - <int> ¦ <int> * <int> ¦ <int> // <int> ¦ <int> % <int> ¦ <small> ** (<int> % 70)
        <int> & <int> ¦ <int> | <int> ¦ <int> ^ <int> ¦ <int> << <int> % 80 ¦ <int> >> <int> % 80 ¦ -<int> ¦ ~<int>
        +<int> ¦ int(<number>) ¦ int(<numeral>) ¦ int(<numeral>, 0) ¦ int(<numeral>, base=16) ¦ int(md5(<str>), 16)
        <int>.bit_length() ¦ <str>.find(<piece>) ¦ <str>.rfind(<piece>, <bound>, <bound>) ¦ <str>.index(<piece>)
        <str>.count(<piece>, <bound>) ¦ <list>.count(<any>) ¦ <list>.index(<any>, <small>) ¦ <decimal>.adjusted()
        <day>.year ¦ <day>.month ¦ <day>.day ¦ <datetime>.hour ¦ <time>.microsecond ¦ <day>.weekday() ¦ <delta>.days
        <day>.toordinal() ¦ <day>.isocalendar().week ¦ <delta>.seconds ¦ <delta> // <delta> ¦ <day>.isoweekday()""",
    ),
    "float": (
        """0.1 ¦ 2.5 ¦ .5 ¦ 3. ¦ 1e16 ¦ 1.5e-7 ¦ 0.0001 ¦ -0.0 ¦ 999999.5 ¦ 1234567.891 ¦ 1e300 ¦ 12.5 ¦ config.share
        float('inf') ¦ 0.0000025 ¦ 1710037800.9999996""",
        """<float> + <float> ¦ <float> - <int> ¦ <int> * <float> ¦ <int> / <int> ¦ <float> / <float> ¦ -<float>
        <float> // <float> ¦ <float> % <float> ¦ <float> % <small> ¦ <float> ** <small> ¦ <small> ** <float>
        float(<number>) ¦ float(<numeral>) ¦ <datetime>.timestamp() ¦ <delta>.total_seconds() ¦ <delta> / <delta>""",
    ),
    "decimal": (
        "price ¦ rate ¦ loss ¦ none ¦ tiny ¦ round ¦ long ¦ mixed[1]",
        """<decimal> + <exact> ¦ <exact> - <decimal> ¦ <decimal> * <exact> ¦ <decimal> / <exact> ¦ <exact> / <decimal>
        <decimal> // <exact> ¦ <exact> % <decimal> ¦ <decimal> ** <small> ¦ -<decimal> ¦ +<decimal>
        <decimal>.quantize(<exact>) ¦ <decimal>.quantize(<decimal>, rounding=<rounding>) ¦ <decimal>.normalize()
        <decimal>.to_integral_value(<rounding>) ¦ <decimal>.copy_abs() ¦ <decimal>.copy_negate()""",
    ),
    "rounding": (
        "'ROUND_UP' ¦ 'ROUND_DOWN' ¦ 'ROUND_CEILING' ¦ 'ROUND_FLOOR' ¦ 'ROUND_HALF_UP' ¦ 'ROUND_HALF_DOWN'",
        "",
    ),
    "exact": ("", "<int> ¦ <decimal>"),
    "real": ("", "<small> ¦ <int> ¦ <float>"),
    "number": ("", "<int> ¦ <float> ¦ <decimal>"),
    "numeral": (
        """digits ¦ ' -12 ' ¦ '+1_000' ¦ '1__0' ¦ '0x_1f' ¦ '0b11' ¦ '1.5e3' ¦ '.5' ¦ '5.' ¦ '١٢' ¦ '-Infinity' ¦ '1e'
        '00' ¦ '--1' ¦ '1e-400' ¦ '1_0.0_1'""",
        "str(<number>)",
    ),
    "piece": ("'a' ¦ ',' ¦ '' ¦ ' ' ¦ 'é' ¦ 'Σ' ¦ '@' ¦ '.' ¦ '0' ¦ ', ' ¦ 'aa' ¦ '😀'", "<str>[:1] ¦ <str>[-2:]"),
    "str": (
        r"""email ¦ name ¦ blank ¦ csv ¦ digits ¦ self ¦ _['day'] ¦ record.user.home.city ¦ config['seed'] ¦ 'aaa'
        __stream_name__ ¦ "it's" ¦ 'a"b\'c' ¦ r'\d\'' ¦ '\x41\101\u00e9\U0001F600\N{BULLET}\q\b\x7f' ¦ 'a' "b" ¦ '-5'
        '''x'y''' ¦ 'Title Case' ¦ '²½Ⅷ' ¦ '\u200b\u2028ﬁ'""",
        """<str> + <str> ¦ <str> * <small> ¦ <str>[<small>] ¦ <str>[<bound>:<bound>] ¦ <str>[<bound>:<bound>:<bound>]
        str(<any>) ¦ md5(<str>) ¦ sha256(<str>) ¦ <str>.lower() ¦ <str>.upper() ¦ <str>.title() ¦ <str>.capitalize()
        <str>.swapcase() ¦ <str>.casefold() ¦ <str>.strip() ¦ <str>.lstrip(<str>) ¦ <str>.rstrip(<piece>)
        <str>.replace(<piece>, <piece>) ¦ <str>.replace(<piece>, <str>, <small>) ¦ <piece>.join(<strs>)
        <str>.zfill(<small>) ¦ <str>.center(<small>, <piece>) ¦ <str>.ljust(<small>) ¦ <str>.rjust(30, '*')
        <str>.removeprefix(<piece>) ¦ <str>.removesuffix(<piece>) ¦ <str>.encode().hex() ¦ <str>.split().pop()
        <str>.encode('ascii', 'ignore').decode() ¦ <str>.encode()[:<small>].decode(errors='replace')
        f'{<any>}-{{{<any>!r}}}' ¦ f'{<int> = }' ¦ f'{<str>:{<small> + 9}}' ¦ f'{<day>:%d %b}' ¦ <formatted>
        <formatted> ¦ <formatted> ¦ '%s and %r%%' % (<any>, <any>) ¦ '%(age)05d %(name)s' % <dict> ¦ '%a' % [<any>]
        '%*.*f' % (<small>, <small>, <number>) ¦ json.dumps(<any>) ¦ json.dumps(<any>, default=str, sort_keys=True)
        json.dumps(<any>, indent=<small>, default=str) ¦ <day>.isoformat() ¦ <day>.strftime(<pattern>) ¦ <day>.ctime()
        json.dumps(<any>, ensure_ascii=False, separators=(',', ':'), default=str) ¦ <time>.strftime(<pattern>)
        <datetime>.isoformat(' ', 'milliseconds') ¦ <time>.isoformat(timespec='minutes')""",
    ),
    "formatted": ("", "f'{<number>:<layout>}' ¦ f'{<number>:<layout>}' ¦ f'{<any>:<layout>}' ¦ '<percent>' % <number>"),
    "bool": (
        "yes ¦ no ¦ True ¦ False",
        """<number> <order> <number> ¦ <str> <order> <str> ¦ <any> == <any> ¦ <any> != <any> ¦ <list> <order> <list>
        <small> <order> <number> <order> <int> ¦ <datetime> <order> <datetime> ¦ <set> <order> <set> ¦ not <any>
        <time> <order> <time> ¦ <delta> <order> <delta> ¦ <piece> in <str> ¦ <any> in <list> ¦ <any> not in <dict>
        <any> is None ¦ <any> is not True ¦ bool(<any>) ¦ <bool> & <bool> ¦ <str>.startswith((<piece>, <piece>))
        <str>.endswith(<piece>, <bound>, <bound>) ¦ <str>.isdigit() ¦ <str>.isalpha() ¦ <str>.isalnum() ¦ <any> in <set>
        <str>.isnumeric() ¦ <str>.isspace() ¦ <str>.islower() ¦ <str>.isupper() ¦ <str>.istitle() ¦ <str>.isascii()
        <str>.isprintable() ¦ <str>.isidentifier() ¦ <float>.is_integer() ¦ <set>.isdisjoint(<list>)
        <set> == <set> ¦ <set>.issubset(<list>) ¦ float(<decimal>) <order> <decimal> ¦ <decimal>.is_zero()""",
    ),
    "order": ("== ¦ != ¦ < ¦ <= ¦ > ¦ >=", ""),
    "strs": (
        "tags ¦ ['x', 'y'] ¦ [] ¦ user.keys()",
        """<str>.split() ¦ <str>.split(<piece>) ¦ <str>.split(None, <small>) ¦ <str>.rsplit(<piece>, maxsplit=<small>)
        <str>.rsplit(None, <small>) ¦ <str>.splitlines(<bool>) ¦ <str>.partition(<piece>) ¦ <str>.rpartition(<piece>)
        (str(x) for x in <list>) ¦ [c.upper() for c in <str> if c != <piece>]""",
    ),
    "list": (
        "tags ¦ counts ¦ mixed ¦ [] ¦ [1, 2.0, 'a'] ¦ (1,) ¦ user['items']",
        """[<any>, <any>] ¦ (<any>, <any>,) ¦ [*<list>, <any>] ¦ <list> + <list> ¦ <list> * <small> ¦ list(<strs>)
        <list>[<bound>:<bound>:<bound>] ¦ tuple(<list>) ¦ list(<dict>) ¦ list(<dict>.values()) ¦ <day>.isocalendar()
        [(k, v) for k, v in <dict>.items() if v] ¦ [[id, y] for id in <list> for y in counts if y != id]
        [[x for x in <list>] + [x] for x in tags]""",
    ),
    "dict": (
        "user ¦ _ ¦ config ¦ {} ¦ {'a': 1, 2: 'b', None: 0.5} ¦ json.loads(payload)",
        """{<any>: <any>, <any>: <any>} ¦ {**<dict>, 'age': <any>} ¦ <dict> | <dict> ¦ dict(<dict>, name=<any>)
        {k: v for k, v in <dict>.items() if k != 'age'} ¦ {x: <any> for x in <list>} ¦ dict([(<str>, <any>)])
        dict.fromkeys(<list>) ¦ <dict>.copy()""",
    ),
    # Never printed, since Python's order differs from run to run.
    "set": (
        "{1, 2} ¦ {'a'} ¦ set() ¦ set(tags) ¦ set(counts)",
        "{<any>, <any>} ¦ <set> | <set> ¦ <set> & <set> ¦ <set> - <set> ¦ <set> ^ <set> ¦ <set>.union(<list>)",
    ),
    "pattern": (
        """'%Y-%m-%d' ¦ '%d/%m/%y %H:%M:%S.%f' ¦ '%Y%m%dT%H%M%S%z' ¦ '%a %b %d %I:%M %p %Y' ¦ '%A, %B %d' ¦ '%Y %j'
        '%G-W%V-%u' ¦ '%Y %U %w' ¦ '%Y %W %a' ¦ '%c' ¦ '%x %X' ¦ '%-d%-m é %%' ¦ '%H %z %Z' ¦ '%F %T %:z %e'""",
        "",
    ),
    "zone": (
        "datetime.UTC ¦ datetime.timezone.utc ¦ None ¦ datetime.timezone(datetime.timedelta(hours=-3.5), 'NST')",
        "datetime.timezone(datetime.timedelta(seconds=<int> % 9000)) ¦ <datetime>.tzinfo",
    ),
    "datetime": (
        """datetime.datetime.fromisoformat(at) ¦ datetime.datetime(2021, 1, 3) ¦ datetime.datetime.max
        datetime.datetime(2024, 3, 10, 2, 30) ¦ datetime.datetime.fromtimestamp(1730615400)
        datetime.datetime.fromisoformat('20181231T235959,1234567Z') ¦ datetime.datetime.fromisoformat(day)""",
        """<datetime> + <delta> ¦ <datetime> - <delta> ¦ datetime.datetime.fromtimestamp(<real>, <zone>)
        datetime.datetime.utcfromtimestamp(<real>) ¦ <datetime>.replace(tzinfo=<zone>) ¦ <datetime>.astimezone(<zone>)
        <datetime>.replace(month=<small>, microsecond=0) ¦ datetime.datetime.combine(<day>, <time>)
        datetime.datetime.fromisoformat(str(<day>)) ¦ datetime.datetime(2000, <small>, 29, <small>, tzinfo=<zone>)
        [datetime.datetime.strptime(<datetime>.strftime(p), p) for p in [<pattern>]][0]
        [datetime.datetime.strptime(<datetime>.strftime(p).replace('0', '', 2).upper(), p) for p in [<pattern>]][0]""",
    ),
    "date": (
        "datetime.date.fromisoformat(day) ¦ datetime.date(2026, 12, 31) ¦ datetime.date.fromisoformat('2020-W53-7')",
        """<datetime>.date() ¦ <delta> + <date> ¦ <date> - <delta> ¦ <date>.replace(day=<small>)
        datetime.date.fromtimestamp(<real>) ¦ datetime.date.fromordinal(730000 + <small>)
        datetime.date.fromisocalendar(2020 + <small>, 53, <small>)""",
    ),
    "day": ("", "<date> ¦ <datetime>"),
    "time": (
        "datetime.time() ¦ datetime.time(23, 5, 1, 20) ¦ datetime.time.fromisoformat('04:05:06.5-08:00')",
        "<datetime>.time() ¦ <datetime>.timetz() ¦ <time>.replace(hour=<small>, tzinfo=<zone>)",
    ),
    "delta": (
        "datetime.timedelta(1) ¦ datetime.timedelta(hours=-5, microseconds=3) ¦ datetime.timedelta(weeks=40)",
        """datetime.timedelta(seconds=<real>) ¦ datetime.timedelta(<float>, milliseconds=<real>, microseconds=<float>)
        <datetime> - <datetime> ¦ <date> - <date> ¦ <delta> + <delta> ¦ -<delta> ¦ <delta> * <real> ¦ <delta> / <real>
        <delta> // <small> ¦ <delta> % <delta>""",
    ),
    "any": (
        "",
        """<int> ¦ <float> ¦ <decimal> ¦ <str> ¦ <str> ¦ <str> ¦ <bool> ¦ <list> ¦ <strs> ¦ <dict> ¦ <day> ¦ <time>
        <delta> ¦ <zone> ¦ null ¦ <any> if <bool> else <any> ¦ <any> or <any> ¦ <any> and <any> or <any> ¦ <formatted>
        <list>[<small>] ¦ <dict>.get(<piece>, <any>) ¦ <dict>.name ¦ <dict>.items() ¦ <str>.encode()
        json.loads(json.dumps(<any>, default=str))""",
    ),
}

# Each format takes one choice from every row.
_FORMATS = {
    "layout": [
        ["", "", "", "<", ">", "^", "=", "*^", "é>", "0=", "0<"],
        ["", "", "", "+", "-", " "],
        ["", "", "", "", "", "z", "#"],
        ["", "", "0"],
        ["", "1", "8", "13"],
        ["", "", "", ",", ",", "_"],
        ["", "", "", ".0", ".1", ".2", ".6", ".20"],
        ["", "", "", *"bcdeEfffFgGnosxX%"],
    ],
    "percent": [
        ["%"],
        ["", "", "-", "0", "+", " ", "#", "#0", "+0"],
        ["", "3", "12"],
        ["", "", ".", ".3"],
        [*"diuoxXeEfgGsrc"],
    ],
}


def _choices(text: str) -> list[str]:
    return [choice.strip() for choice in re.split(" ¦ |\n", text) if choice]


def _generate(rng: random.Random, kind: str, depth: int) -> str:
    if kind in _FORMATS:
        return "".join(rng.choice(row) for row in _FORMATS[kind])
    leaves, forms = map(_choices, _GRAMMAR[kind])
    if leaves and (not forms or depth <= 0 or rng.random() < 0.15):
        return rng.choice(leaves)
    form = rng.choice(forms)
    while depth <= 0 and "<any>" in form:
        form = rng.choice(forms)
    is_alias = re.fullmatch(r"<\w+>", form) is not None

    def operand(match: re.Match[str]) -> str:
        wanted = match[1]
        if wanted in _FORMATS or wanted == "order":
            return _generate(rng, wanted, 0)
        # Now and then the wrong type, or no parentheses, so that errors and precedence are tried too.
        text = _generate(rng, "any" if rng.random() < 0.02 else wanted, depth if is_alias else depth - 1)
        return text if is_alias or text.isidentifier() or rng.random() < 0.1 else f"({text})"

    return re.sub(r"<(\w+)>", operand, form)


def expression(rng: random.Random) -> str:
    """Its result is a string that shows the type and the exact value of what was generated."""
    kind = rng.choice(["any", "any", "str", "int", "float", "decimal", "bool", "formatted", "datetime", "delta"])
    return f"str([{_generate(rng, kind, rng.randint(1, 3))}])"
