"""Weizmann: each person performs each of ten actions, a few of them twice."""

import re

from framebank.orchestration.datasets.dataset import Layout

WEIZMANN = Layout(
    "Weizmann",
    re.compile(
        r"(?P<group>daria|denis|eli|ido|ira|lena|lyova|moshe|shahar)"
        r"_(?P<label>bend|jack|jump|pjump|run|side|skip|walk|wave1|wave2)"
    ),
    "people, from the file names",
)
