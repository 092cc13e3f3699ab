"""Users' text, made safe to show."""

import re


def one_line(text: object) -> str:
    """The text without line breaks or control characters, which could command a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+", " ", str(text))
