"""How the index of words files a stem, and how a query asks for it. Both are PostgreSQL's text forms.

To match a beginning, PostgreSQL collects every entry under it before it looks at any other condition, whereas it can
skip through those of an exact key. So `tea` is filed as `te.a`, which leaves only longer words under `tea:*`.
A query also finds a stem that is filed whole, as those with digits are, and all that earlier releases filed.
"""

import re

# Far below PostgreSQL's 2,046 bytes, which one more character could pass.
_LONGEST = 100
_OF_LETTERS = re.compile(rf"'([^\W\d]{{1,{_LONGEST}}})([^\W\d])'")
_ASKED = re.compile(rf"'([^' ]{{1,{_LONGEST}}})([^' ])'(?::\*)?")


def filed(tsvector: str) -> str:
    return _OF_LETTERS.sub(r"'\1.\2'", tsvector)


def sought(tsquery: str) -> str:
    return _ASKED.sub(r"('\1.\2' | \g<0>)", tsquery)
