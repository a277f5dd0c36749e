"""Finding a column or a sheet by the name that a user typed, and reading a name for its sense."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hubknn.tables.errors import TableError, quote, quote_some

_BEINGS = "subject|patient|participant|person|individual|donor|animal|mouse|speaker|user|customer"
_COUNTED = f"{_BEINGS}|record|case|serial|row|sample|specimen"
_NUMBERED = r"no|nr|num|number|code|key|#"

# These patterns are for the `words` of a name.
#: Names that mean an identifier whatever the column holds,
IDENTIFIER = re.compile(
    rf"\b(id|uuid|guid|identifier)\b|^({_COUNTED}|zip|postal) ?(id|{_NUMBERED})$"
    r"|^(subject|patient|participant|zip|postcode|row ?names?|unnamed [01])$"
)
#: names that do so if it holds whole numbers or codes,
COUNTER = re.compile(rf"^({_COUNTED}|no|nr|number|#|index|idx)$")
#: and names that do so if those rarely repeat.
HINT = re.compile(rf"(id|(^| )({_COUNTED}|{_NUMBERED}|idx|ref))$|^unnamed")
BEING = re.compile(_BEINGS)
PLACE = re.compile(r"^(zip|post)")


def words(name: str) -> str:
    """Turn 'PassengerId' or 'passenger_ID' into 'passenger id'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced)).lower()


def _key(name: object) -> str:
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return "".join(folded.split()).replace("_", "")


def match_all(wanted: Iterable[str], names: Iterable[object]) -> list[list[int]]:
    """Return the positions of each wanted name; failing that, ignore case, spaces and `_`."""
    exact, loose = defaultdict(list), defaultdict(list)
    for position, name in enumerate(names):
        exact[name].append(position)
        if key := _key(name):
            loose[key].append(position)
    return [exact[name] or loose[_key(name)] for name in wanted]


def matching(name: str, names: Iterable[object]) -> list[int]:
    """Return the positions of one name."""
    return match_all([name], names)[0]


def select(wanted: Sequence[str], names: Sequence[str], parameter: str) -> set[int]:
    """Return the positions of the `wanted` columns, where a final * stands for any ending."""
    wanted = [wanted] if isinstance(wanted, str) else list(map(str, wanted))
    chosen: set[int] = set()
    for name, found in zip(wanted, match_all(wanted, names), strict=True):
        if not found and name.endswith("*"):
            found = [i for i, other in enumerate(names) if _key(other).startswith(_key(name[:-1]))]
        if not found:
            raise TableError(
                f"{parameter} names {quote(name)}, but the columns are {quote_some(names)}."
            )
        chosen.update(found)
    return chosen


def new_name(name: str, taken: Sequence[str]) -> str:
    """Return `name`, lengthened until it differs from the names of the user's own columns."""
    while matching(name, taken):
        name += "_new"
    return name
