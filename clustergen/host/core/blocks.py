"""clustergen's own lines in a file that is otherwise someone else's."""

import re
from collections.abc import Sequence

_BEGIN, _END = "# BEGIN clustergen", "# END clustergen"


def marked(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in (_BEGIN, *lines, _END)) if lines else ""


def without_ours(text: str) -> str:
    return re.sub(rf"^{_BEGIN}\n.*?^{_END}\n", "", text, flags=re.S | re.M)


def ours(text: str) -> str:
    return "".join(re.findall(rf"^{_BEGIN}\n(.*?)^{_END}\n", text, flags=re.S | re.M))
