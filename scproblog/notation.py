"""Numbers, and yes and no, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

POINT, COMMA = ".", ","
_CURRENCIES = "$€£¥ "

# pandas writes 1.0 for 1 in any column that has a gap.
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "1,0", "x"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "0,0"), False),
}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d*"
    return re.compile(
        rf"([+-]?)(?=[{decimal}]?\d)({whole})(?:[{decimal}](\d*))?([eE][+-]?\d{{1,3}})? ?(%?)"
    )


_PATTERNS = {POINT: _pattern(POINT, COMMA), COMMA: _pattern(COMMA, POINT)}


def readings(text: str, percent: bool = False) -> dict[str, float]:
    """The value of `text` under each decimal mark that can read it: `1,234` has two.

    `percent` says that it is a percentage even without the sign.
    """
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip(_CURRENCIES)
    values = {}
    for mark, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(text):
            sign, whole, fraction, exponent, percent_sign = match.groups("")
            digits = "".join(filter(str.isdigit, whole))
            number = Decimal(f"{sign}0{digits}.{fraction}{exponent}")
            values[mark] = float(number.scaleb(-2) if percent or percent_sign else number)
    return values


def decimal_mark(cells: Iterable[dict[str, float]], usual: str | None) -> str | None:
    """The mark that a column's unambiguous cells agree on, or `usual` if it has none."""
    marks = {mark for cell in cells if len(cell) == 1 for mark in cell}
    return usual if not marks else marks.pop() if len(marks) == 1 else None
