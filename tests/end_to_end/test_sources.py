"""What neither the compiler nor the linker reports."""

import re
from collections import defaultdict
from lab import ROOT

INNER_NAMESPACE = re.compile(r"^namespace (?!psgd \{).*?^\}  // namespace", re.M | re.S)
TYPE = re.compile(r"^(?:class|struct|enum class) (\w+)(?: final)? [:{]", re.M)


def test_no_two_files_define_one_type():
    """The linker would keep one's members for both, wherever they are not inlined."""
    places = defaultdict(list)
    for path in [*ROOT.glob("src/**/*.[ch]pp"), *ROOT.glob("python/**/*.[ch]pp")]:
        if "plugin_api" not in path.parts:  # which no program links
            for name in set(TYPE.findall(INNER_NAMESPACE.sub("", path.read_text()))):
                places[name].append(str(path.relative_to(ROOT)))
    assert len(places) > 200
    assert {name: own for name, own in places.items() if len(own) > 1} == {}
