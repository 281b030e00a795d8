"""A trained model: the features that it is fed, its heads, and the folder that stores it."""

from framebank.orchestration.model.feed import Feed
from framebank.orchestration.model.folder import check_model_folder, feed_of, load_model, save_model
from framebank.orchestration.model.learnt import Learnt
from framebank.orchestration.model.model import Member, Model

__all__ = ["Feed", "Learnt", "Member", "Model", "check_model_folder", "feed_of", "load_model", "save_model"]
