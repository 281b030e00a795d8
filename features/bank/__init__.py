"""The cache of per-frame values: immutable shards behind a Parquet index. docs/bank.md has the format."""

from framebank.features.bank.bank import Bank
from framebank.features.bank.files import BankUnavailable
from framebank.features.bank.formats import SHARD_FORMATS
from framebank.features.bank.holding import Holding
from framebank.features.bank.layout import BankDamage

__all__ = ["SHARD_FORMATS", "Bank", "BankDamage", "BankUnavailable", "Holding"]
