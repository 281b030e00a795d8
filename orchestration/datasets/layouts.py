"""The table of data sets that are known by name."""

from framebank.orchestration.datasets import hmdb, kinetics, kth, mmaction, ucf, ucf_sports, weizmann
from framebank.orchestration.datasets.dataset import Layout

DATASETS = {
    "folders": Layout("folders"),
    "ucf101": ucf.UCF101,
    "ucf50": ucf.UCF50,
    "ucf11": ucf.UCF11,
    "ucf-sports": ucf_sports.UCF_SPORTS,
    "hmdb51": hmdb.HMDB,
    "jhmdb": hmdb.HMDB,
    "kth": kth.KTH,
    "weizmann": weizmann.WEIZMANN,
    "kinetics": kinetics.KINETICS,
    "mmaction2": mmaction.MMACTION,
}
