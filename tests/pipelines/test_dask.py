import json

import framebank
from tests.cluster import dask_cluster
from tests.quick import SMALL_RESNET, assert_same_features, have_ended, start, wait_for, words


def decoders_of(supervisor):
    return [
        child for child in supervisor.children(recursive=True) if "decoder_main" in "".join(child.cmdline())
    ]


def test_a_cluster_that_loses_a_worker_gives_the_same_bank(slides, slides_bank, tmp_path):
    embedded = framebank.open_clips(slides, bank=slides_bank, overrides=SMALL_RESNET)
    with dask_cluster(tmp_path) as (address, supervisors):
        arguments = [
            slides,
            "--bank",
            tmp_path / "bank",
            *words(SMALL_RESNET),
            "--json",
            "--runner",
            "DaskRunner",
        ]
        process = start("extract", *arguments, "--", f"--dask_client_address={address}")
        decoder, *_ = wait_for(lambda: decoders_of(supervisors[0]) or decoders_of(supervisors[1]))
        decoder.parent().kill()
        out, err = process.communicate()
        wait_for(lambda: have_ended([decoder]))
    assert process.returncode == 0, err
    assert (json.loads(out)["extracted"], json.loads(out)["frames_embedded"]) == (30, 120)
    assert framebank.verify(bank=tmp_path / "bank").problems == []
    on_cluster = framebank.open_clips(slides, bank=tmp_path / "bank", overrides=SMALL_RESNET)
    assert on_cluster.extraction.cached == 30
    assert_same_features(on_cluster, embedded)
