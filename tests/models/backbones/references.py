"""Features as the libraries' own documentation computes them."""

import timm
import torch
from torchvision.transforms.functional import normalize


def normalised(frames, mean, deviation):
    return normalize(torch.from_numpy(frames).permute(0, 3, 1, 2) / 255, mean, deviation)


@torch.no_grad()
def timm_features(model, frames, *, pooled=True):
    config = timm.data.resolve_model_data_config(model)
    maps = model.forward_features(normalised(frames, config["mean"], config["std"]))
    return model.forward_head(maps, pre_logits=pooled).numpy()


def least_cosine(ours, theirs):
    return torch.cosine_similarity(torch.tensor(ours), torch.tensor(theirs)).min().item()
