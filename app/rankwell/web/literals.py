"""Keeping Markdown off the characters that a model meant as they stand.

Each is swapped for one of Unicode's noncharacters before the text is parsed, and swapped back in the HTML.
"""

import html
import re

_SPECIAL = "!#$&*+-.:<=>[\\]_`|~) \t\n"
_STAND_INS = [chr(0xFDD0 + index) for index in range(len(_SPECIAL))]
_HIDE = str.maketrans(dict(zip(_SPECIAL, _STAND_INS, strict=True)))
_ORIGINALS = {stand_in: html.escape(character) for character, stand_in in zip(_SPECIAL, _STAND_INS, strict=True)}
STAND_IN = re.compile(f"[{''.join(_STAND_INS)}]")

_FORMULA = r"(?:(?!\n\n|\\[()]|(?<!\\)\\[][])[^`$]){1,4000}"
_PIECE = re.compile(
    rf"""(?=[`$\\\]&_*>])(?:
      (?P<code>`[^`\n]+`)
    | (?P<display>\$\${_FORMULA}\$\$ | \\\[{_FORMULA}\\\] | \\\({_FORMULA}\\\))
    | (?P<inline>(?<![0-9A-Za-z])\$(?=\S)[^`$\n]{{1,1000}}(?<=\S)\$(?![0-9A-Za-z_{{(]))   # not $HOME/$USER or 5$-10$
    | (?P<escape>\\[*_$`|\#])
    | \\[^\w\s]                                           # C:\Users\me\.ssh, \d+\.\d+
    | [$&]
    | \](?=:)                                             # [1]: a source
    | __[a-z][a-z0-9_]{{0,40}}__                            # __init__
    | (?<=[0-9A-Za-z)])\*\*?(?=[0-9A-Za-z(])               # 2*3*4, x**2
    | (?<=/)\*(?!\*) | (?<!\*)\*(?=[/.][a-z])              # /tmp/*/*.log
    | ^>>>
    )""",
    re.VERBOSE | re.MULTILINE,
)
_LIST_ITEM = re.compile(r"\s*([-+*]|\d{1,9}[.)])(\s|$)")
_OTHER_BLOCK = re.compile(r"\s*(```|~~~|[>|])")


def hide(text: str) -> str:
    return _keep_indentation(_PIECE.sub(_hidden, text))


def restore(page: str) -> str:
    return STAND_IN.sub(lambda stand_in: _ORIGINALS[stand_in[0]], page)


def _hidden(match: re.Match[str]) -> str:
    piece = match[0]
    if match.lastgroup == "escape":
        return piece
    if match.lastgroup == "code":
        return piece.replace("|", "|".translate(_HIDE))  # or it would end a table's cell
    fence = {"display": 2, "inline": 1}.get(match.lastgroup or "")
    if fence:  # a formula's lines must not be taken for a list or a heading
        return piece[:fence] + piece[fence:-fence].translate(_HIDE) + piece[-fence:]
    return piece.translate(_HIDE)


def _keep_indentation(text: str) -> str:
    """Code without a fence is a paragraph to Markdown, which drops the indentation of its lines."""
    lines = text.split("\n")
    in_list = in_paragraph = False
    for index, line in enumerate(lines):
        if not line.strip():
            in_paragraph = False
        elif _LIST_ITEM.match(line):
            in_list = True
        elif line[0] not in " \t":
            in_list, in_paragraph = False, True
        elif in_paragraph and not in_list and not _OTHER_BLOCK.match(line):
            lines[index] = line[0].translate(_HIDE) + line[1:]
    return "\n".join(lines)
