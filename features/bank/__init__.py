"""The cache of per-frame values: immutable shards behind a Parquet index. docs/bank.md has the format."""

from framebank.features.bank.bank import Bank
from framebank.features.bank.files import BankUnavailable
from framebank.features.bank.formats import SHARD_FORMATS
from framebank.features.bank.garbage import GRACE_SECONDS, GcReport, collect
from framebank.features.bank.holding import Holding
from framebank.features.bank.info import BankInfo, describe
from framebank.features.bank.layout import BankDamage
from framebank.features.bank.reading import NotHeld
from framebank.features.bank.verification import VerifyReport, verify

__all__ = [
    "GRACE_SECONDS",
    "SHARD_FORMATS",
    "Bank",
    "BankDamage",
    "BankInfo",
    "BankUnavailable",
    "GcReport",
    "Holding",
    "NotHeld",
    "VerifyReport",
    "collect",
    "describe",
    "verify",
]
