"""Lets a job go on after it has met damage in the bank."""

from collections.abc import Callable
from functools import wraps

from framebank.features.bank import BankDamage
from framebank.orchestration.progress import log

_RETRIES = 3


def mending[**Arguments, Result](job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The bank drops what it finds damaged, so the job's next start extracts that again."""

    @wraps(job)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for _ in range(_RETRIES):
            try:
                return job(*arguments, **keywords)
            except BankDamage as damage:
                log.warning("%s", damage)
        return job(*arguments, **keywords)

    return run
